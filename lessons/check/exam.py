"""Conversations between the stages and a learner's program, with the stage as the model."""

import contextlib
import queue
import random
import re
import time
from collections.abc import Callable
from pathlib import Path

from agent import Json
from lessons._shared.server import CHAT, ONLY_CHAT, Inbox, Raw, Request, failure, serve
from lessons.check import replies, rules
from lessons.check.program import MAX_OUTPUT, Program, Wrapper
from lessons.check.project import Project
from lessons.check.rules import Mistake

_ECHOED = (
    "You sent the broken arguments back as they came. That passes here, but some real servers, "
    'such as Ollama, refuse it. To suit them, set call.function.arguments = "{}" when it is broken.'
)
_PAUSED = (
    "Your program asks for input when its work is done. That passes here, but it ends in EOFError "
    "whenever a script runs it."
)

# These have nothing to do with the stage, so its why and its hint would mislead.
_COMMON_CRASHES = {
    "EOFError": (
        "Nobody is at the keyboard.",
        "The question is sys.argv[1]. Use no input() for it, and catch EOFError at any other.",
    ),
    "ModuleNotFoundError": (
        "Your program runs on the same Python as this check.",
        "Install that library for it, with python -m pip install.",
    ),
}


class Exam(contextlib.ExitStack):
    """Use it in a `with`, which ends the program and the server, and deletes the project."""

    def __init__(self, path: Path, timeout: float, wrapper: Wrapper | None = None) -> None:
        super().__init__()
        self.steps = 0  # how many requests have come, in this run
        self.has_started = False  # has any request ever come?
        self.note = ""  # advice that costs no marks
        self.errors: dict[str, str] = {}  # what it has said of each kind of failure
        self.request: Json = {}  # the latest
        self._path = path
        self._timeout = timeout
        self._wrapper = wrapper
        self._folder: Path | None = None
        self._run = contextlib.ExitStack()

    def project(self, files: dict[str, str]) -> Project:
        """Make a throwaway project. For the rest of the stage, the program runs in it."""
        project = self.enter_context(Project(files))
        self._folder = project.folder
        self.callback(setattr, self, "_folder", None)
        return project

    # ---- Playing the model ----

    def ask(self, question: str, decoy: str = "", typed: str | None = "") -> None:
        """Start the program afresh, and wait for its first request. For `decoy`, see decoy.py.

        `typed` is all of its standard input. With None, the stage will call `program.type` later.
        """
        self._run.close()
        self.push(self._run)
        self.steps = 0
        self.note = ""
        self.tokens = 18  # the usage that each response reports
        self.question = question
        self.visits: list[str] = []  # the addresses of our pages that it has fetched
        self._pages: dict[str, str] = {}
        self._calls: list[Json] = []
        self._stray = ""  # the last request that was not for our model

        self._inbox = Inbox()
        self._url = self._run.enter_context(serve(self._inbox))
        program = Program(self._path, question, self._url, decoy, self._folder, self._wrapper)
        self.program = self._run.enter_context(program)
        if typed is not None:
            program.type(typed)

        expected = "a request to OPENAI_BASE_URL + /chat/completions"
        if self._wait(expected):
            rules.check_messages(self.messages, question, [])
        elif self._stray:
            raise Mistake(
                expected,
                f"{self._stray}, which was refused",
                why="Every provider has its own address. This one speaks only Chat Completions.",
                hint="Take the address from OPENAI_BASE_URL, which already ends in /v1. "
                "With the library, call client.chat.completions.create.",
            )
        else:
            raise self._ended(expected)

    def call(self, *calls: Json, may_stop: bool = False, text: str | None = None) -> list[str]:
        """Reply with calls. Return their results, or none if the program may stop and does."""
        self.send(*calls, text=text)
        return self.results(*calls, may_stop=may_stop)

    def answer(self, text: str) -> None:
        """Reply with an answer. The program must print it, and end."""
        # The number cannot be guessed, and a printed dict or object would escape one of the quotes.
        answer = f'{text}. That\'s reply "{random.randint(10_000, 99_999)}".'
        self.send(text=answer)

        expected = f"this printed on standard output, and then exit status 0: {answer}"
        if self._wait(expected):
            raise Mistake(
                expected,
                "another request",
                why="A reply with no calls is the answer. A server would bill for every extra one.",
                hint="Leave the loop when a reply has no tool_calls.",
            )
        is_printed = answer in " ".join(self.program.output().split())  # lines may be wrapped
        if is_printed and self.program.wanted_input():
            self.note = _PAUSED
        elif self.program.status() != 0:
            raise self._ended(expected)
        elif not is_printed:
            raise Mistake(
                expected,
                self.program.describe_output(),
                why="A server wraps the answer in JSON. Your user wants just the text.",
                hint="Print the content of the last reply: not the whole reply, nor a result.",
            )

    def delegate(self, task: str) -> Callable[[str], str]:
        """Call delegate, and go on as the helper's model. Return a function for its answer.

        That function goes back to the first conversation, and returns the result of the call.
        """
        call = replies.call("delegate", task=task)
        self.send(call)
        first_conversation = self.question, self._calls
        self.question, self._calls = task, []
        self.next_request("the helper's first request")
        if call["id"] in rules.results_in(self.messages):
            result = rules.results_in(self.messages)[call["id"]]
            raise Mistake("the helper's first request", f"the result {result!r}, with no helper")
        rules.check_messages(self.messages, task, [])

        def hand_back(answer: str) -> str:
            self.send(text=answer)
            self.question, self._calls = first_conversation
            return self.results(call)[0]

        return hand_back

    # ---- The halves of `call`, for a stage that must look in between ----

    def send(self, *calls: Json, text: str | None = None, is_offered: bool = True) -> None:
        for call in calls if is_offered else []:
            rules.check_tools(self.request, call["function"]["name"])
        self._calls += calls
        self._has_remark = bool(calls and text)
        self._respond(replies.response_to(self.request, text, list(calls), self.tokens))

    def results(self, *calls: Json, may_stop: bool = False) -> list[str]:
        made = [f"{call['function']['name']} {call['function']['arguments']}" for call in calls]
        expected = f"request {self.steps + 1}, with a result for {' and '.join(made)}"
        if not self.next_request(expected, may_stop):
            return []
        rules.check_messages(self.messages, self.question, self._calls)
        results = rules.results_in(self.messages)
        return [results[call["id"]] for call in calls]

    def next_request(self, expected: str, may_stop: bool = False) -> bool:
        """Wait for a request, whatever it holds. Return False if the program may stop and does."""
        if self._wait(expected):
            return True
        if may_stop:
            self._check_last_words()
            self.note = f"It stopped after {self.steps} requests."
            return False
        if self._has_remark and self.program.status() == 0:
            raise Mistake(
                expected,
                self.program.describe_end(),
                why="A reply can hold text and calls. That text is a remark, not the answer.",
                hint="Leave the loop when a reply has no tool_calls, not when it has content.",
            )
        raise self._ended(expected)

    def watch(self, is_enough: Callable[[str], bool]) -> str:
        """Return what it shows after our reply, once that is enough or it goes on or stalls."""
        deadline = time.monotonic() + self._timeout / 4  # it has started already, so it is quick
        while time.monotonic() < deadline and self._inbox.empty() and self.program.status() is None:
            if is_enough(self.program.since_last_request()):
                break
            time.sleep(0.02)
        return self.program.since_last_request()

    # ---- What a stage can look at ----

    @property
    def messages(self) -> list[Json]:
        return list(self.request["messages"])

    def allows_calls(self) -> bool:
        return rules.offers_calculate(self.request)

    def called_decoy(self) -> bool:
        return self.program.called_decoy()

    def publish(self, name: str, text: str) -> str:
        """Put a web page on our own server, and return its URL."""
        self._pages[f"GET /{name}"] = text
        return f"{self._url}/{name}"

    # ---- Waiting ----

    def _wait(self, expected: str) -> bool:
        """Take the next request for the model. Return False if the program ends first."""
        deadline = time.monotonic() + self._timeout
        while time.monotonic() < deadline:
            if self.program.output_size() > MAX_OUTPUT:
                came = f"over {MAX_OUTPUT:,} bytes of output, so the program was stopped"
                raise Mistake(expected, came, hint="Look for a loop that prints and never ends.")
            try:
                request = self._inbox.get(timeout=0.01)
            except queue.Empty:
                if self.program.status() is not None:
                    return False
                continue
            if request.address == CHAT:
                self._accept(request)
                return True
            request.respond(self._page_for(request))
        raise Mistake(
            expected,
            f"a wait of {self._timeout:g} seconds, so the program was stopped",
            hint="Look for a loop with no way out. On a slow computer, raise --timeout.",
        )

    def _page_for(self, request: Request) -> Raw:
        if request.address not in self._pages:
            self._stray = request.address
            return failure(404, ONLY_CHAT)
        self.visits.append(request.handler.path)
        return Raw(self._pages[request.address].encode(), content_type="text/plain; charset=utf-8")

    def _accept(self, request: Request) -> None:
        self._respond = request.respond
        self._run.callback(request.respond, failure(400, "the stage is over"))  # frees its thread
        self.steps += 1
        self.has_started = True
        self.program.mark_step()

        self.request = rules.read_request(request.body)
        authorization = request.handler.headers.get("Authorization", "")
        rules.check_settings(self.request, authorization, self.program.model, self.program.key)
        rules.check_shapes(self.messages)
        for call in rules.calls_in(self.messages):
            if not isinstance(rules.parse(call["function"]["arguments"]), dict):
                self.note = _ECHOED

    # ---- How it ended ----

    def _check_last_words(self) -> None:
        """A trace prints the same words at every step. To say that it gives up takes a new one."""
        expected = f"a message that it gave up, after request {self.steps}"
        if self.program.crashed():
            raise Mistake(
                expected,
                self.program.describe_end(),
                why="That is a crash, and your user will take it for one.",
                hint="Mend that line. It runs only when you give up, so it is easy to miss.",
            )
        before, after = self.program.last_two_steps()
        after = re.sub(r"(?m)^.{0,16}\bNone\s*$", "", after)  # "Answer: None" does not say so
        if _words(after) <= _words(before):
            raise Mistake(
                expected,
                self.program.describe_end(),
                why="Your user cannot tell a run that gave up from one that worked, or broke.",
                hint='Say so, and why, as in sys.exit("No answer after 8 steps.")',
            )

    def _ended(self, expected: str) -> Mistake:
        mistake = Mistake(expected, self.program.describe_end())
        for error, (why, hint) in _COMMON_CRASHES.items():
            if error in mistake.came:
                mistake.why, mistake.hint = why, hint
        if "SyntaxError" in mistake.came and self.steps == 0:
            mistake.why = "Python could not read your file, so none of it ran."
            mistake.hint = "Mend the code, and save the file as UTF-8."
        return mistake


def _words(text: str) -> set[str]:
    """Leave out numbers and ids. Outside ASCII, as in Chinese, each character is a word."""
    pieces = re.findall(r"[a-z0-9]+|[^\x00-\x7f]", text.lower())
    return {piece for piece in pieces if piece.isalpha()}
