"""A throwaway project, for the learner's program to work in."""

import contextlib
import os
import tempfile
from pathlib import Path

import agent

NOT_UTF8 = "\udcff"  # in a file's text, this stands for the byte 0xFF

_SHOP = Path(__file__).parents[3] / "docs/practice"


def practice_shop() -> dict[str, str]:
    """Return the text of each of its files, by name."""
    if not (_SHOP / "prices.py").is_file():
        advice = "Run this from the top of a clone of the project."
        raise agent.AgentError(f"An installed copy has no docs/practice. {advice}", 2)
    return {path.name: path.read_text("utf-8") for path in sorted(_SHOP.glob("*.py"))}


class Project(contextlib.ExitStack):
    """Its folder lies inside another of ours, so that even a path that leads out is harmless."""

    def __init__(self, files: dict[str, str], prefix: str = "check-") -> None:
        super().__init__()
        around = tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True)
        self.folder = Path(self.enter_context(around)).resolve() / "project"
        self.folder.mkdir()
        self.append(files)

    def append(self, files: dict[str, str]) -> None:
        """Add to each file, or make it. A text may hold NOT_UTF8."""
        for name, text in files.items():
            path = self._own_path(name)
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("ab") as file:
                    file.write(text.encode(errors="surrogateescape"))

    def _own_path(self, name: str | Path) -> Path | None:
        """The program may have planted a link to a file of the teacher's."""
        path = Path(os.path.realpath(self.folder / name))
        return path if path.is_relative_to(self.folder.parent) else None

    def exact_text(self, name: str | Path) -> str | None:
        """Return None if there is no such file."""
        path = self._own_path(name)
        if path and path.is_file():
            return path.read_bytes().decode(errors="surrogateescape")
        return None

    def text(self, name: str | Path) -> str:
        """Either kind of line ending is read as \\n, and a missing file as an empty one."""
        return (self.exact_text(name) or "").replace("\r\n", "\n")

    def link(self, name: str, target: str) -> None:
        with contextlib.suppress(OSError):  # Windows lets few users make one
            (self.folder / name).symlink_to(self.folder / target)

    def holds(self, text: str) -> bool:
        return any(text in self.text(path) for path in self.folder.rglob("*"))
