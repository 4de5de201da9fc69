"""Before commands run without approval, copy what one of them could destroy for good."""

import shutil
import tempfile
from pathlib import Path

from agent import AgentError
from lessons._sandbox.git import not_in_git
from lessons._shared.safety.project import is_closed, walk
from lessons._shared.terminal import tell

_MOST_BYTES = 500_000_000


def keep_a_copy(project: Path) -> None:
    """Libraries and caches are left out, and so are closed files, which no command can reach."""
    everything = walk(project, [], lambda entry: not is_closed(entry.name))
    copies = Path.home() / ".mini-agent-copies"
    try:
        files = not_in_git(project, [Path(file) for file in everything])
        if sum(file.lstat().st_size for file in files) > _MOST_BYTES:
            raise OSError(f"it is over {_MOST_BYTES} bytes. Commit it, or move the large files out")
        if files:
            copies.mkdir(exist_ok=True)
            copy = tempfile.mkdtemp(prefix=f"{project.name}-", dir=copies)  # for its owner alone
            for file in files:
                target = copy / file.relative_to(project)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, target, follow_symlinks=False)
            tell(f"What git could not bring back is copied to {copy}. Delete it when you are done.")
    except OSError as error:
        raise AgentError(f"Cannot keep a copy of what git does not hold: {error}.", 2) from None
