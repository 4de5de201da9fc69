"""The guards on a project's files: which are closed, and how to find, read and save the others."""

import codecs
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from agent import AgentError
from lessons._shared.safety.atomic import write_atomically
from lessons._shared.safety.keys import PLACEHOLDER
from lessons._shared.safety.steering import import_nothing_from

MAX_BYTES = 5_000_000  # in a file that is read whole

_CLOSED = re.compile(
    r"""
    \.git                                                    # hooks that git runs, and all history
    | \.envrc | .*\.env | \.env(?!\.(example|sample|template)$)[._~-].*  # templates stay open
    | \.(ssh|gnupg|aws|azure|kube|password-store)            # folders of keys
    | \.(npmrc|pypirc|git-credentials|pgpass|htpasswd|vault-token) | [._]netrc
    | \.?credentials\.json | id_(rsa|dsa|ecdsa|ed25519)(_sk)?
    | (?!cacert\.|roots\.).*\.pem                            # libraries need those two public lists
    | .*\.(key|p12|pfx|ppk|jks|keystore|tfstate)
    """,
    re.VERBOSE,
)
_LIBRARY_FOLDERS = {"node_modules", "site-packages", ".venv", "venv"}
_LIBRARY_SIGNS = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"]  # in a folder of any name


def is_closed(name: str) -> bool:
    """Is this the name of .git, of a .env, or of another well-known place for credentials?"""
    name = name.casefold()
    return bool(_CLOSED.fullmatch(name) or _CLOSED.fullmatch(plain_name(name)))


def plain_name(name: str) -> str:
    """Windows takes ".env. " and ".env::$DATA" to mean ".env"."""
    return name.partition(":")[0].rstrip(". ")


def real_path(path: Path) -> Path:
    """Follow each ".." and each link, even a dangling one."""
    real = os.path.realpath(path)
    if os.path.realpath(real) != real:  # at a loop it gives up, leaving links behind
        raise PermissionError(f"{path} goes through a loop of links")
    return Path(real)


def refuse_the_home_folder(project: Path) -> None:
    """The home folder has too many private files and startup scripts for a list to cover."""
    if Path(os.path.expanduser("~")).resolve().is_relative_to(project.resolve()):
        raise AgentError(f"{project} holds your whole home folder. Work in a smaller one.", 2)


def inside(path: str | Path, root: Path = Path(), also: Sequence[Path] = ()) -> Path:
    """Return where the path really leads. Raise if that is outside the root, or is closed.

    `also` holds real paths that are open like the root, even if they have a closed name.
    """
    root = root.resolve()
    refuse_the_home_folder(root)
    places = [root, *also]
    real = real_path(root / path)
    if not any(map(real.is_relative_to, places)):
        raise PermissionError(f"{path} is outside the project")
    # A link called key.pem or .env is closed too, whatever its target is called.
    if real not in places and (_is_private(real, places) or _is_private(root / path, places)):
        raise PermissionError(f"{path} is closed: credentials, .env files and .git are private")
    return real


def _is_private(path: Path, places: list[Path]) -> bool:
    """Look only below the nearest open place, so that --allow .git opens it."""
    for place in path.parents:
        if place in places:
            return any(map(is_closed, path.relative_to(place).parts))
    return is_closed(path.name)


def walk(
    folder: str | Path,
    skipped: list[str],
    wanted: Callable[[os.DirEntry[str]], bool] | None = None,
    is_ignored: Callable[[str], bool] | None = None,
) -> Iterator[str]:
    """Yield the full path of each file below the folder. Note in `skipped` what is passed over.

    Closed names are left out with no note, and no link is followed. With `wanted`, that function
    alone says which entries are open, and it may let in a link to a file.
    """
    top = os.path.realpath(folder)

    def skip(path: str, why: object) -> None:
        skipped.append(f"{Path(path).relative_to(top).as_posix()} ({why})")

    def below(folder: str) -> Iterator[str]:
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            return skip(folder, error.strerror)

        for entry in entries:
            is_open = wanted(entry) if wanted else not is_closed(entry.name)
            if not is_open or entry.name == "__pycache__":
                continue
            if is_ignored and is_ignored(entry.path):
                skip(entry.path, "in .gitignore")
            elif entry.is_file(follow_symlinks=bool(wanted)):  # not a pipe, which would never end
                yield entry.path
            elif entry.is_symlink() or os.path.realpath(entry) != entry.path:  # or a junction
                skip(entry.path, "a link")
            elif _is_library(entry):
                skip(entry.path, "libraries or a cache")
            elif entry.name.startswith(".") and not wanted:  # such as .ssh
                skip(entry.path, "hidden")
            elif entry.is_dir():
                yield from below(entry.path)

    return below(top)


def _is_library(folder: os.DirEntry[str]) -> bool:
    signs = [os.path.join(folder, name) for name in _LIBRARY_SIGNS]
    return folder.name in _LIBRARY_FOLDERS or any(map(os.path.exists, signs))


class BinaryFile(ValueError):
    """It holds no text at all, so a search need not report it."""


def read_exactly(path: str | Path) -> bytes:
    """Return a text file's bytes. Raise ValueError unless it is UTF-8, and small enough."""
    advice = "it is not UTF-8 text; the user can save it as UTF-8"
    with open(path, "rb", buffering=0) as file:
        is_large = os.fstat(file.fileno()).st_size > MAX_BYTES
        data = file.read(8000) if is_large else file.readall()
    if b"\0" in data:
        raise (ValueError if data.startswith(codecs.BOM_UTF16_LE) else BinaryFile)(advice)
    if is_large:
        raise ValueError(f"it is over {MAX_BYTES} bytes; split it")
    try:
        data.decode()
    except UnicodeDecodeError:
        raise ValueError(advice) from None
    return data


def read_text(path: str | Path) -> str:
    """Return a file's text, with plain line endings, and without the mark that Notepad may add."""
    data = read_exactly(path)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.decode("utf-8-sig")


def save(path: Path, data: bytes) -> None:
    """Write the whole file or nothing, and make any missing folders."""
    # The model reads a placeholder where a file has the key. To write that back would lose it.
    placeholder = PLACEHOLDER.encode()
    if placeholder in data:
        before = path.read_bytes() if path.is_file() else b""
        if data.count(placeholder) > before.count(placeholder):
            raise ValueError(f"{PLACEHOLDER} only stands for a hidden key; edit the text around it")
    if path.suffix.lower().startswith((".py", ".so")):  # such as a ddgs.py beside your own script
        import_nothing_from(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
