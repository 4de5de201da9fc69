"""Ask the user for a yes or a no. Every lesson that asks does it through here."""

import sys
import time

import agent


def agrees(what: str, question: str) -> bool:
    """Show what is about to happen, and ask. Only "y" or "yes" agrees."""
    print(agent.printable(what), file=sys.stderr, flush=True)
    if sys.stdin.isatty():  # a "y" from before the question was about something else
        while _discard_typing():
            pass
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (sys.stdin.isatty() and answer.endswith("\n")):
        print(file=sys.stderr)  # no Enter has ended the line on the screen
    return answer.strip().lower() in ("y", "yes")


def _discard_typing() -> bool:
    """Throw away what has been typed, and say if there was any: a long paste comes in waves."""
    time.sleep(0.05)
    if sys.platform == "win32":
        import msvcrt

        typed = msvcrt.kbhit()
        while msvcrt.kbhit():
            msvcrt.getwch()
        return bool(typed)
    else:
        import select
        import termios

        ready, _, _ = select.select([sys.stdin], [], [], 0)
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        return bool(ready) and sys.stdin.isatty()
