"""The workspace's idea in one page."""

import pytest


@pytest.mark.parametrize("flags, note", [([], "Buy milk."), (["--write"], "Buy tea.")])
def test_the_fence_holds_and_a_write_needs_its_flag(flags, note, run):
    shown = run(*flags, lesson="workspace.short").stdout
    assert "scripted" in shown and "-> Buy milk." in shown
    assert "../diary.txt is outside the workspace" in shown and "Nobody else" not in shown
    assert ("unknown tool 'write_file'" in shown) == (not flags)
    assert shown.endswith(f"notes.txt now says: {note}\n")
