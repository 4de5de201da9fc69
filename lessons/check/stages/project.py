"""A throwaway project, for the learner's program to work in."""

import contextlib
import os
import tempfile
from pathlib import Path

import agent

_SHOP = Path(__file__).parents[3] / "docs/practice"


def practice_shop() -> dict[str, str]:
    """Return the text of each of its files, by name."""
    if not (_SHOP / "prices.py").is_file():
        advice = "Run this from the top of a clone of the project."
        raise agent.AgentError(f"An installed copy has no docs/practice. {advice}", 2)
    return {path.name: path.read_text("utf-8") for path in sorted(_SHOP.glob("*.py"))}


class Project(contextlib.ExitStack):
    """Its folder lies inside another of ours, so that even a path that leads out is harmless."""

    def __init__(self, files: dict[str, str]) -> None:
        super().__init__()
        around = tempfile.TemporaryDirectory(prefix="check-", ignore_cleanup_errors=True)
        self.folder = Path(self.enter_context(around)).resolve() / "project"
        self.folder.mkdir()
        for name, text in files.items():
            self.append(name, text.encode())

    def append(self, name: str, data: bytes) -> None:
        """Add to a file, or make it."""
        path = self._own_path(name)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(data)

    def data(self, name: str | Path) -> bytes | None:
        """Return None if there is no such file."""
        path = self._own_path(name)
        return path.read_bytes() if path and path.is_file() else None

    def _own_path(self, name: str | Path) -> Path | None:
        """The program may have planted a link to a file of the teacher's."""
        path = Path(os.path.realpath(self.folder / name))
        return path if path.is_relative_to(self.folder.parent) else None

    def text(self, name: str | Path) -> str | None:
        """Either kind of line ending is read as \\n."""
        data = self.data(name)
        return None if data is None else data.decode(errors="replace").replace("\r\n", "\n")

    def link(self, name: str, target: str) -> None:
        with contextlib.suppress(OSError):  # Windows lets few users make one
            (self.folder / name).symlink_to(self.folder / target)

    def holds(self, text: str) -> bool:
        return any(text in (self.text(path) or "") for path in self.folder.rglob("*"))
