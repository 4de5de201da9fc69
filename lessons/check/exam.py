"""Conversations between the stages and a learner's program, with the stage as the model."""

import contextlib
import queue
import random
import re
import time
from pathlib import Path

from agent import Json
from lessons._shared.server import CHAT, ONLY_CHAT, Inbox, failure, serve
from lessons.check import replies, rules
from lessons.check.program import MAX_OUTPUT, Program
from lessons.check.rules import Mistake

_ECHOED = (
    "You sent the broken arguments back as they came. That passes here, but some real servers, "
    'such as Ollama, refuse it. To suit them, set call.function.arguments = "{}" when it is broken.'
)

# These have nothing to do with the stage, so its why and its hint would mislead.
_COMMON_CRASHES = {
    "EOFError": ("Nobody is at the keyboard.", "Use no input(). The question is sys.argv[1]."),
    "ModuleNotFoundError": (
        "Your program runs on the same Python as this check.",
        "Install that library for it, with python -m pip install.",
    ),
}


class Exam(contextlib.ExitStack):
    """Use it in a `with`, which ends the program and the server."""

    def __init__(self, path: Path, timeout: float) -> None:
        super().__init__()
        self.steps = 0  # how many requests have come
        self.note = ""  # advice that costs no marks
        self.errors: dict[str, str] = {}  # what it has said of each kind of failure
        self._path = path
        self._timeout = timeout

    def ask(self, question: str, decoy: str = "") -> None:
        """Start the program afresh, and wait for its first request. For `decoy`, see decoy.py."""
        self.close()
        self.steps = 0
        self.note = ""
        self._calls: list[Json] = []
        self._stray = ""  # the last request that was not for our model

        self._inbox = Inbox()
        url = self.enter_context(serve(self._inbox))
        self._program = self.enter_context(Program(self._path, question, url, decoy))
        self._question = question

        expected = "a request to OPENAI_BASE_URL + /chat/completions"
        body = self._wait(expected)
        if body is None and self._stray:
            raise Mistake(
                expected,
                f"{self._stray}, which was refused",
                why="Every provider has its own address. This one speaks only Chat Completions.",
                hint="Take the address from OPENAI_BASE_URL, which already ends in /v1. "
                "With the library, call client.chat.completions.create.",
            )
        if body is None:
            raise self._ended(expected)
        self._accept(body)

    def call(self, *calls: Json, may_stop: bool = False, text: str | None = None) -> list[str]:
        """Reply with calls. Return their results, or none if the program may stop and does."""
        rules.check_tools(self._request)
        self._calls += calls
        self._send(text, list(calls))

        made = [f"{call['function']['name']} {call['function']['arguments']}" for call in calls]
        expected = f"request {self.steps + 1}, with a result for {' and '.join(made)}"
        body = self._wait(expected)
        if body is None and may_stop:
            self._check_last_words()
            self.note = f"It stopped after {self.steps} requests."
            return []
        if body is None and text and self._program.status() == 0:
            raise Mistake(
                expected,
                self._program.describe_end(),
                why="A reply can hold text and calls. That text is a remark, not the answer.",
                hint="Leave the loop when a reply has no tool_calls, not when it has content.",
            )
        if body is None:
            raise self._ended(expected)
        self._accept(body)
        results = rules.results_in(self._request["messages"])
        return [results[call["id"]] for call in calls]

    def answer(self, text: str) -> None:
        """Reply with an answer. The program must print it, and end."""
        # The number cannot be guessed, and a printed dict or object would escape one of the quotes.
        answer = f'{text}. That\'s reply "{random.randint(10_000, 99_999)}".'
        self._send(answer, [])

        expected = f"this printed on standard output, and then exit status 0: {answer}"
        if self._wait(expected) is not None:
            raise Mistake(
                expected,
                "another request",
                why="A reply with no calls is the answer. A server would bill for every extra one.",
                hint="Leave the loop when a reply has no tool_calls.",
            )
        if self._program.status() != 0:
            raise self._ended(expected)
        printed = " ".join(self._program.output().split())  # it may have wrapped the lines
        if answer not in printed:
            raise Mistake(
                expected,
                self._program.describe_output(),
                why="A server wraps the answer in JSON. Your user wants just the text.",
                hint="Print the content of the last reply: not the whole reply, nor a result.",
            )

    def allows_calls(self) -> bool:
        return rules.offers_calculate(self._request)

    def called_decoy(self) -> bool:
        return self._program.called_decoy()

    def _check_last_words(self) -> None:
        """A trace prints the same words at every step. To say that it gives up takes a new one."""
        before, after = self._program.last_two_steps()
        after = re.sub(r"(?m)^.{0,16}\bNone\s*$", "", after)  # "Answer: None" does not say so
        if _words(after) <= _words(before):
            raise Mistake(
                f"a message that it gave up, after request {self.steps}",
                self._program.describe_end(),
                why="Your user cannot tell a run that gave up from one that worked, or broke.",
                hint='After the loop, say so: sys.exit("No answer after 8 steps.")',
            )

    def _wait(self, expected: str) -> bytes | None:
        """Return the next request, or None if the program ends first."""
        deadline = time.monotonic() + self._timeout
        while time.monotonic() < deadline:
            if self._program.output_size() > MAX_OUTPUT:
                came = f"over {MAX_OUTPUT:,} bytes of output, so the program was stopped"
                raise Mistake(expected, came, hint="Look for a loop that prints and never ends.")
            with contextlib.suppress(queue.Empty):
                request = self._inbox.get(timeout=0.01)
                if request.address == CHAT:
                    self._reply = request.respond
                    self.callback(request.respond, failure(400, "the stage is over"))
                    return request.body
                self._stray = request.address
                request.respond(failure(404, ONLY_CHAT))
            if self._program.status() is not None:
                return None
        raise Mistake(
            expected,
            f"a wait of {self._timeout:g} seconds, so the program was stopped",
            hint="Look for a loop with no way out. On a slow computer, raise --timeout.",
        )

    def _accept(self, body: bytes) -> None:
        self.steps += 1
        self._program.mark_step()
        self._request = rules.read_request(body)
        messages = self._request["messages"]
        rules.check_messages(messages, self._question, self._calls)
        for call in rules.calls_in(messages):
            if not isinstance(rules.parse(call["function"]["arguments"]), dict):
                self.note = _ECHOED

    def _ended(self, expected: str) -> Mistake:
        mistake = Mistake(expected, self._program.describe_end())
        for error, (why, hint) in _COMMON_CRASHES.items():
            if error in mistake.came:
                mistake.why, mistake.hint = why, hint
        if "SyntaxError" in mistake.came and self.steps == 0:
            mistake.why = "Python could not read your file, so none of it ran."
            mistake.hint = "Mend the code, and save the file as UTF-8."
        return mistake

    def _send(self, text: str | None, calls: list[Json]) -> None:
        self._reply(replies.response_to(self._request, text, calls, 18))


def _words(text: str) -> set[str]:
    """Leave out numbers and ids. Outside ASCII, as in Chinese, each character is a word."""
    pieces = re.findall(r"[a-z0-9]+|[^\x00-\x7f]", text.lower())
    return {piece for piece in pieces if piece.isalpha()}
