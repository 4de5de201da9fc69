import os
import subprocess
import sys
from pathlib import Path

import pytest

CTRL_C_WHILE_LOADING = """
import sys

class Interrupting:
    def find_spec(self, name, *_):
        if name == "agent":
            raise KeyboardInterrupt

sys.meta_path.insert(0, Interrupting())
"""


def errors_of(*argv):
    Path("sitecustomize.py").write_text(CTRL_C_WHILE_LOADING)
    os.environ["PYTHONPATH"] += os.pathsep + os.getcwd()
    result = subprocess.run([sys.executable, *argv], capture_output=True, input=b"")
    assert result.returncode != 0
    return result.stderr


@pytest.mark.parametrize("lesson", ["chat", "chat.short", "streaming", "assistant"])
def test_ctrl_c_while_a_lesson_loads(lesson):
    assert errors_of("-u", "-m", f"lessons.{lesson}", "--quiet", "hi") == b""


@pytest.mark.parametrize("name, is_quiet", [("mini-assistant", True), ("mine.py", False)])
def test_only_our_own_command_loses_the_traceback(name, is_quiet):
    Path(name).write_text("from lessons.assistant import main")
    assert (b"Traceback" not in errors_of(name)) == is_quiet
