"""Fill in ~ and ${...}, as the main clients spell them, but never with the model's key."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

import agent
from lessons._shared.terminal import warn

_BRACED = r"\$\{(?P<inside>([^{}]|\{[^{}]*\})*)\}"  # a default may hold braces of its own
_BARE = r"(?<!\S)\$(?P<bare>[A-Z_][A-Z0-9_]*)(?!\S)"  # a whole word, so that pa$SWORD is left alone
_HOME = r"^~(?=$|[/\\])"
_VARIABLE = r"(env:)?(?P<name>\w+)(:-(?P<default>.*))?"

_KEY_NAMES = {*agent.KEY_VARIABLES, "OPENAI_CUSTOM_HEADERS"}


class Variables:
    """Fills in the texts of one server, and notes what it has given out."""

    def __init__(self, server: str, file: Path) -> None:
        self.given: dict[str, str] = {}  # each variable's value, under its name
        self._server = server
        project = _project_of(file)
        self._places = {  # the names are VS Code's and Cursor's
            "workspaceFolder": str(project),
            "workspaceFolderBasename": project.name,
            "userHome": os.path.expanduser("~"),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def fill(self, text: str, pattern: str = _BRACED) -> str:
        text = re.sub(_HOME, "${userHome}", text)
        return re.sub(pattern, self._replace, text)

    def fill_each(self, values: dict[str, str]) -> dict[str, str]:
        """For "env" and "headers". There, Gemini CLI and Qwen Code also write a bare $NAME."""
        pattern = f"{_BRACED}|{_BARE}"
        return {name: self.fill(text, pattern) for name, text in values.items()}

    def _replace(self, found: re.Match[str]) -> str:
        try:
            return self._look_up(found.groupdict().get("bare") or found["inside"])
        except LookupError as why:
            warn(f"for {self._server}, {agent.cut(found[0], 80)} is not filled in: {why}.")
            return found[0]

    def _look_up(self, reference: str) -> str:
        if reference in self._places:
            return self._places[reference]
        variable = re.fullmatch(_VARIABLE, reference)
        if not variable:  # such as VS Code's ${input:token}
            raise LookupError("write ${NAME} there, and set that variable")

        name = variable["name"]
        value = os.environ.get(name)
        if not value and variable["default"] is not None:
            return self.fill(variable["default"])
        if name.upper() in _KEY_NAMES or _holds_a_key(value or ""):
            raise LookupError("no server is given the model's API key. Give it one of its own")
        if value is None:
            raise LookupError("that variable is not set")
        self.given[name] = value
        return value


def _project_of(file: Path) -> Path:
    """For app/.vscode/mcp.json it is app. A file in no such place serves the current folder."""
    folder = Path(os.path.abspath(file)).parent
    is_personal = folder.parent == Path(os.path.expanduser("~"))
    return folder.parent if folder.name.startswith(".") and not is_personal else Path.cwd()


def _holds_a_key(value: str) -> bool:
    """The model's own, under any name, and as any part. A server's token is another matter."""
    places = [os.environ, agent.SHELL_VARIABLES]
    ours = " ".join(place.get(name, "") for place in places for name in agent.PROVIDER_VARIABLES)
    return any(key in ours and key in f"{value} {unquote(value)}" for key in agent.secret_keys())
