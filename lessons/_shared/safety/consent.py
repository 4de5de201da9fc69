"""Ask the user before something happens. Every lesson that asks does it through here."""

import contextlib
import math
import re
import shutil
import sys
import threading
import time
import unicodedata
from collections.abc import Iterator

import agent
from lessons._shared.terminal import tell

# Enough spaces to push text out of sight, or any that keep a backslash from joining two lines.
_GAP = r"[ \t]{80,}|(?<=\\)[ \t]+$"


_unanswered: list[str] = []  # each question that nobody was there for
_one_at_a_time = threading.Lock()  # searches may run in parallel


@contextlib.contextmanager
def failing_if_unanswered() -> Iterator[None]:
    """Put this around a program's work. A model that was refused a test may still say "Done"."""
    before = len(_unanswered)
    yield
    if len(_unanswered) > before:
        why = "A call was declined, since nobody was there to approve it"
        raise agent.AgentError(f"{why}. The work may be untested or unfinished.")


def ask_before_searches() -> None:
    """Call this when the model is given private text: a query could carry that to a stranger."""
    search = agent.TOOL_FUNCTIONS.get("web_search")
    if search is None or search.__module__ == __name__:  # it is off, or asks already
        return

    def web_search(query: str) -> object:
        with _one_at_a_time:
            require(f"The model wants to search the web for:\n  {query!r}", "Send it?")
        return search(query=query)

    agent.TOOL_FUNCTIONS["web_search"] = web_search


def require(what: str, question: str, *, always: set[str] | None = None) -> None:
    """Ask, and on a no raise PermissionError. It holds the user's reason, as in "no, use uv".

    To offer "always", pass the same set each time. It covers only this very `what` and `question`.
    """
    shown = _show(what)
    request = f"{what}\n{question}"
    if always is not None and request in always:
        tell("You said always to this.")
        return

    if sys.stderr.isatty() and _is_taller_than_the_screen(shown):
        tell("THE START IS OFF THE SCREEN. Scroll up, and read it all.")
    if always is not None:
        tell('You may also say "always", or give a reason: "no, use uv".')
    answer = _read_answer(f"{question} [y/N] ")

    if always is not None and answer.lower() in ("a", "always"):
        always.add(request)
    elif answer.lower() in ("", "n", "no"):
        raise PermissionError("the user declined")
    elif answer.lower() not in ("y", "yes"):
        raise PermissionError(f"the user declined, and said: {agent.printable(answer)}")


def visible(line: str) -> str:
    """Spell out all that the eye would miss: line breaks, escape codes, a screenful of spaces."""
    unseen = [char for char in set(line) if not char.isprintable() and char != "\t"]
    line = line.translate({ord(char): ascii(char).strip("'") for char in unseen})
    line = re.sub(_GAP, lambda gap: f" [{len(gap[0])} spaces] ", line)
    return agent.printable(line)  # a placeholder key, such as lm-studio, is also a plain word


def _show(what: str) -> str:
    shown = "\n".join(visible(line) for line in what.split("\n"))
    if any(key in what for key in agent.secret_keys()):
        shown += "\nTHIS HOLDS YOUR REAL API KEY, shown here as [API key]."
    tell(shown)
    return shown


def _is_taller_than_the_screen(text: str) -> bool:
    screen = shutil.get_terminal_size()
    rows = 2  # for the question
    for line in text.expandtabs().split("\n"):
        wide = sum(unicodedata.east_asian_width(char) in ("W", "F") for char in line)
        rows += max(math.ceil((len(line) + wide) / screen.columns), 1)
    return rows > screen.lines


def _read_answer(prompt: str) -> str:
    on_terminal = False
    with contextlib.suppress(OSError, ValueError):  # it is closed, or only acts like a terminal
        on_terminal = sys.stdin is not None and sys.stdin.isatty()
        while on_terminal and _discard_typing():  # an earlier "y" was about something else
            pass

    print(visible(prompt), end="", file=sys.stderr, flush=True)
    try:
        answer = input()  # not sys.stdin: a notebook replaces only this
    except (EOFError, OSError, RuntimeError, ValueError):
        print(file=sys.stderr)
        _unanswered.append(prompt)
        raise PermissionError("declined, since nobody is at the keyboard") from None
    if not on_terminal:
        print(file=sys.stderr)  # no Enter has ended the line on the screen
    return answer.strip()


def _discard_typing() -> bool:
    """Throw away what has been typed, and say if there was any: a long paste comes in waves."""
    time.sleep(0.05)
    if sys.platform == "win32":
        import msvcrt

        typed = msvcrt.kbhit()
        while msvcrt.kbhit():
            msvcrt.getwch()
        return bool(typed)
    import select
    import termios

    ready, _, _ = select.select([sys.stdin], [], [], 0)
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    return bool(ready) and sys.stdin.isatty()
