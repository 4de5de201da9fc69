"""A throwaway project, for the learner's program to work in."""

import contextlib
import os
import tempfile
from pathlib import Path


class Project(contextlib.ExitStack):
    """Its folder lies inside another of ours, so that even a path that leads out is harmless."""

    def __init__(self, files: dict[str, str]) -> None:
        super().__init__()
        around = tempfile.TemporaryDirectory(prefix="check-", ignore_cleanup_errors=True)
        self.folder = Path(self.enter_context(around)).resolve() / "project"
        self.folder.mkdir()
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, "utf-8", newline="\n")

    def text(self, name: str | Path) -> str | None:
        """Return None if there is no such file. Either kind of line ending is read as \\n."""
        path = Path(os.path.realpath(self.folder / name))
        is_ours = path.is_relative_to(self.folder.parent)  # the program may have planted a link
        return path.read_text("utf-8", errors="replace") if is_ours and path.is_file() else None

    def link(self, name: str, target: str) -> None:
        with contextlib.suppress(OSError):  # Windows lets few users make one
            (self.folder / name).symlink_to(self.folder / target)

    def holds(self, text: str) -> bool:
        return any(text in (self.text(path) or "") for path in self.folder.rglob("*"))
