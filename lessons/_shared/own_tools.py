"""--load and --tools: bring a learner's own tools and prompt into a lesson's run."""

import argparse
import sys
import traceback
from pathlib import Path
from types import ModuleType

import agent
from agent import AgentError
from lessons._shared.consent import ask_before_searches


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "import this Python file first, for its tools and SYSTEM_PROMPT; may be repeated"
    add("--load", metavar="FILE", type=Path, action="append", default=[], help=about)
    add("--tools", metavar="NAME,NAME", help="offer only these tools")


def load(args: argparse.Namespace) -> tuple[str, list[str]]:
    """Import the files. Return the run's system prompt, and the names of its tools."""
    modules = [_import(path) for path in args.load]

    prompt = agent.SYSTEM_PROMPT
    for path, module in zip(args.load, modules, strict=True):
        prompt = getattr(module, "SYSTEM_PROMPT", prompt)
        if not isinstance(prompt, str):
            raise _cannot_load(path, "its SYSTEM_PROMPT must be one text. Look for a stray comma.")
        if getattr(module, "TOOL_FUNCTIONS", agent.TOOL_FUNCTIONS) is not agent.TOOL_FUNCTIONS:
            advice = "Have it `import agent`, and add its tools to agent's two tables."
            raise _cannot_load(path, f"it has a TOOL_FUNCTIONS of its own.\n{advice}")

    if args.tools is None:
        if modules:  # their results may be private. To name web_search in --tools is a yes.
            ask_before_searches()
        return prompt, list(agent.TOOL_FUNCTIONS)
    return prompt, args.tools.replace(",", " ").split()


def _import(path: Path) -> ModuleType:
    if not path.is_file():
        raise _cannot_load(path, "there is no such file. Check the path.")
    file = str(path.resolve())
    sys.path.append(str(path.resolve().parent))  # last, so that a dotenv.py there hides no library

    # Under its usual name it runs only once, even if another of the files imports it.
    name = path.stem
    if name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == file:
            return sys.modules[name]
        name = f"{name}_loaded"  # a file called json.py must not take the place of json

    module = sys.modules[name] = ModuleType(name)
    module.__file__ = file
    try:
        exec(compile(path.read_bytes(), file, "exec"), vars(module))
    except SystemExit:
        advice = 'Put the lines that start a run under `if __name__ == "__main__":`.'
        raise _cannot_load(path, f"it exits when it is imported.\n{advice}") from None
    except Exception as error:
        raise _cannot_load(path, _describe(error, file)) from None
    return module


def _describe(error: Exception, file: str) -> str:
    said = agent.cut(f"{type(error).__name__}: {error}", 2000)
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == file]
    if not frames:  # none of it ran. A SyntaxError names its own line.
        return f"{said}\nIt must be Python, saved as UTF-8."
    return f"{said}\nAt line {frames[-1].lineno}: {agent.cut(frames[-1].line or '')}"


def _cannot_load(path: Path, why: str) -> AgentError:
    return AgentError(f"Cannot load {path}: {why}", 2)
