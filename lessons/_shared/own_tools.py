"""--load and --tools: bring a learner's own tools and prompt into a lesson's run."""

import argparse
import inspect
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

import agent
from agent import AgentError
from lessons._shared.safety.consent import ask_before_searches


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "import this Python file first, for its tools and its prompt; may be repeated"
    add("--load", metavar="FILE", type=Path, action="append", default=[], help=about)
    add("--tools", metavar="NAME,NAME", help="offer only these tools")


def load(args: argparse.Namespace) -> tuple[str, list[str]]:
    """Import the files. Return the run's system prompt, and the names of its tools."""
    prompt = agent.SYSTEM_PROMPT
    paragraphs = []
    offered: list[str] = []  # what each file names in TOOLS, or else what it has registered
    has_a_list = False
    for path in args.load:
        before = set(agent.TOOL_FUNCTIONS)
        module, paragraph = _import(path)
        if getattr(module, "TOOL_FUNCTIONS", agent.TOOL_FUNCTIONS) is not agent.TOOL_FUNCTIONS:
            advice = "Have it `import agent`, and add its tools to agent's two tables."
            raise _cannot_load(path, f"it has a TOOL_FUNCTIONS of its own.\n{advice}")

        prompt = getattr(module, "SYSTEM_PROMPT", prompt)
        if not isinstance(prompt, str):
            raise _cannot_load(path, "its SYSTEM_PROMPT must be one text. Look for a stray comma.")
        if isinstance(paragraph, str) and paragraph not in prompt:
            paragraphs.append(paragraph)

        match getattr(module, "TOOLS", None):
            case None | [dict(), *_]:  # a list of schemas is not a list of names
                offered += [name for name in agent.TOOL_FUNCTIONS if name not in before]
            case list(names) | tuple(names) | set(names) if all(isinstance(n, str) for n in names):
                has_a_list = True
                offered += names
            case _:
                raise _cannot_load(path, 'its TOOLS must be a list of names, as in ["calculate"].')

    prompt = "\n\n".join([prompt, *paragraphs])
    if args.tools is not None:  # naming web_search in --tools approves its searches
        return prompt, args.tools.replace(",", " ").split()
    if args.load:  # their results may be private
        ask_before_searches()
    return prompt, list(dict.fromkeys(offered) if has_a_list else agent.TOOL_FUNCTIONS)


def _import(path: Path) -> tuple[ModuleType, object]:
    """Run the file, and its `register` if that needs no argument. Return what that returns, too."""
    if not path.is_file():
        raise _cannot_load(path, "there is no such file. Check the path.")
    file = str(path.resolve())
    sys.path.append(str(path.resolve().parent))  # last, so that a dotenv.py there hides no library

    # Under its usual name it runs only once, even if another of the files imports it.
    name = path.stem
    module: Any = sys.modules.get(name)
    try:
        if getattr(module, "__file__", None) != file:
            if module:
                name = f"{name}_loaded"  # a file called json.py must not take the place of json
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = file
            exec(compile(path.read_bytes(), file, "exec"), vars(module))
        register: Any = getattr(module, "register", None)
        is_ours = inspect.isfunction(register) and not inspect.signature(register).parameters
        return module, register() if is_ours else None
    except AgentError:
        raise
    except SystemExit:
        advice = 'Put the lines that start a run under `if __name__ == "__main__":`.'
        raise _cannot_load(path, f"it exits when it is imported.\n{advice}") from None
    except Exception as error:
        raise _cannot_load(path, _describe(error, file)) from None


def _describe(error: Exception, file: str) -> str:
    said = agent.cut(f"{type(error).__name__}: {error}", 2000)
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == file]
    if not frames:  # none of it ran. A SyntaxError names its own line.
        return f"{said}\nIt must be Python, saved as UTF-8."
    return f"{said}\nAt line {frames[-1].lineno}: {agent.cut(frames[-1].line or '')}"


def _cannot_load(path: Path, why: str) -> AgentError:
    return AgentError(f"Cannot load {path}: {why}", 2)
