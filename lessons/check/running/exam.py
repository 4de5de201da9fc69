"""The conversation between one stage and a learner's program, with the stage as the model."""

import contextlib
import queue
import random
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from agent import Json
from lessons._shared.mock import responses
from lessons._shared.mock.server import CHAT, ONLY_CHAT, Inbox, Raw, Request, failure, serve
from lessons.check.running import causes
from lessons.check.running.program import MAX_OUTPUT, Program, Wrapper
from lessons.check.stages import rules
from lessons.check.stages.project import Project
from lessons.check.stages.rules import Mistake

_PAUSED = (
    "Your program asks for input when its work is done. That passes here, but it ends in EOFError "
    "whenever a script runs it."
)


class Exam(contextlib.ExitStack):
    """Use it in a `with`, which ends the program and the server, and deletes the project."""

    def __init__(self, path: Path, timeout: float, wrapper: Wrapper | None = None) -> None:
        super().__init__()
        self.note = ""  # advice that costs no marks
        self.is_probing = False  # set it when only the stage's own probe could end the program
        self.steps = 0  # how many requests have come since the program started
        self.exchanges: list[tuple[Json, Json | None]] = []  # each request, and its response
        self._path = path
        self._timeout = timeout
        self._moment = timeout / 10  # for what a running program can do at once
        self._wrapper = wrapper
        self._folder = path.absolute().parent
        self._run = contextlib.ExitStack()

    def make_project(self, files: dict[str, str], prefix: str = "check-") -> None:
        """For the rest of the stage, the program runs in a throwaway project."""
        self.project = self.enter_context(Project(files, prefix))
        self._folder = self.project.folder

    # ---- Playing the model ----

    def ask(
        self,
        question: str,
        files: dict[str, str] | None = None,
        typed: str | None = "",
        decoy: str = "",
        is_chat: bool = False,
        **variables: str,
    ) -> None:
        """Start the program afresh, and wait for its first request. For `decoy`, see launcher.py.

        With `files`, it runs in a new project that holds them. `typed` is all of its standard
        input. With None, the stage will call `program.type` later.
        """
        self._run.close()
        if files is not None:
            self.make_project(files)
        self.push(self._run)
        self.steps = 0
        self.exchanges = []
        self.spent = 0  # the tokens that all of the responses have reported
        self.tokens = 18  # the usage that each response reports
        self.question = question
        self.messages: list[Json] = []  # of the latest request
        self.outline: list[str] = []  # the exchanges in short, for a report
        self.wrong_setting: Mistake | None = None
        self.visits: dict[str, str] = {}  # each path fetched, with what it had just printed
        self._pages: dict[str, str] = {}
        self.job = ""  # the id of the call of delegate, while we are the subagent's model
        self._stray = ""  # the last request that was not for our model

        self._inbox = Inbox()
        self._url = self._run.enter_context(serve(self._inbox))
        self.program = self._run.enter_context(Program(self._path, self._wrapper))
        arguments = [] if is_chat else [question]
        self.program.start(arguments, self._url, self._folder, decoy, **variables)
        if typed is not None:
            self.program.type(typed)

        self.next_request("a request to OPENAI_BASE_URL + /chat/completions")
        self.check_history()

    def chat(self, lines: list[str], files: dict[str, str], decoy: str = "") -> None:
        """Start the program with no argument, and type these lines. The first is a question."""
        self.ask(lines[0], files, "\n".join(lines) + "\n", decoy, is_chat=True)

    def call(self, *calls: Json, **reply: Any) -> list[str]:
        """Reply with calls, and return their results. For the rest of the reply, see `send`."""
        self.send(*calls, **reply)
        return self.results(*calls)

    def call_one(self, call: Json) -> str:
        return self.call(call)[0]

    def answer(self, text: str) -> None:
        """Reply with an answer. The program must print it, and end."""
        # The number cannot be guessed, and a printed dict or object would escape one of the quotes.
        answer = f'{text}. That\'s reply "{random.randint(10_000, 99_999)}".'
        self.send(text=answer)
        self.expect_end(answer)

    def expect_end(self, answer: str) -> None:
        expected = f"this printed on standard output, and then exit status 0: {answer}"
        if self._wait(expected, answer):
            raise Mistake(
                expected,
                "another request",
                why="A reply with no calls is the answer. Each extra request costs money.",
                hint="Leave the loop when a reply has no tool_calls.",
            )
        is_printed = self._has_printed(answer)
        if is_printed and self.program.wanted_input():
            self.note = _PAUSED
        elif self.program.crashed():
            raise causes.early_end(expected, self.program, self.steps)
        elif not is_printed or self.program.status() != 0:
            raise Mistake(
                expected,
                self.program.describe_end(),
                why="Your user wants just the text. Exit status 0 tells a script that it worked.",
                hint="Print all of the last reply's content: not the whole reply, nor a result. "
                "Then let the program end.",
            )

    def delegate(self, task: str) -> None:
        """Call delegate, and go on as the subagent's model."""
        call = responses.call("delegate", task=task)
        self.send(call)
        self._first_conversation = self.question, call
        self.question = task
        self.job = call["id"]
        self.next_request("the subagent's first request")
        self.check_history()

    def hand_back(self, answer: str, finish: str = "") -> str:
        """Give the subagent's answer, and return the result of delegate."""
        self.send(text=answer, finish=finish)
        self.question, call = self._first_conversation
        self.job = ""
        return self.results(call)[0]

    # ---- The halves of `call`, for a stage that must look in between ----

    def send(
        self,
        *calls: Json,
        text: str | None = None,
        finish: str = "",
        raw: Raw | None = None,  # the same reply, as a stream that the stage has altered
    ) -> None:
        promised = ["read"] if self.job else rules.PARAMETERS  # a subagent needs no other tool
        for call in calls:
            if call["function"]["name"] in promised:
                rules.check_tools(self.request, call["function"]["name"])
        for each in filter(None, [text, *map(_in_short, calls)]):
            self.note_down("reply", each)
        self.spent += self.tokens
        response = responses.response(text, calls)
        response["choices"][0]["finish_reason"] = finish or None
        self.exchanges[-1] = self.request, response
        self.respond(raw or responses.response_to(self.request, text, calls, self.tokens, finish))

    def results(self, *calls: Json) -> list[str]:
        """In a long conversation, a request that offers no tools gets a summary on the way."""
        made = "".join(f", with a result for {_in_short(call)}" for call in calls[:1])
        summaries = 5 if len(self.text) > 5_000 else 0
        self.next_request(f"request {self.steps + 1}{made}")
        while summaries and not rules.offered(self.request):
            summaries -= 1
            rules.check_pairs(self.messages)
            self.send(text="I have read some of the files. They hold only numbers.")
            self.next_request("a request that goes on from the summary")
        self.check_history(calls)
        return [self.all_results[call["id"]] for call in calls]

    def check_history(self, calls: Sequence[Json] = ()) -> None:
        """The latest request must hold the question, and these calls with their results."""
        if self.job in self.all_results:
            raise Mistake(
                "a request from the subagent",
                f"one from the first conversation, with the result {self.all_results[self.job]!r}",
                why="The subagent did not start, or it stopped before it had an answer.",
                hint="delegate must run your loop, for 8 requests or more. Start from that result.",
            )
        rules.check_question(self.messages, self.question)
        for call in calls:
            rules.check_call_is_kept(self.messages, call)
        rules.check_pairs(self.messages)

    def next_request(self, expected: str) -> None:
        """Wait for a request, whatever it holds."""
        if self._wait(expected):
            return
        if self._stray and self.steps == 0:
            raise Mistake(
                expected,
                f"{self._stray}, which was refused",
                why="Each provider has its own base URL. This one serves only Chat Completions.",
                hint="Take the base URL from OPENAI_BASE_URL, which already ends in /v1, and call "
                f"client.chat.completions.create. {causes.VARIABLES}",
            )
        if self.is_probing:
            raise Mistake(expected, self.program.describe_end())
        raise causes.early_end(expected, self.program, self.steps)

    def gives_up(self, is_failure: bool = False) -> bool:
        """Wait for a request, or for the end. A program that ends here must say why."""
        expected = f"a message that it gave up, after request {self.steps}"
        if self._wait(expected):
            return False
        if self.program.crashed():
            raise causes.early_end(expected, self.program, self.steps)
        if is_failure and self.program.status() == 0:
            raise Mistake(f"{expected}, and an exit status other than 0", "exit status 0")

        # A trace prints the same words at every step, so only a new word counts as a message.
        after = self.program.printed(since=-1)
        after = re.sub(r"(?m)^.{0,16}\bNone\s*$", "", after)  # "Answer: None" does not say so
        if words_in(after) <= words_in(self.program.printed(since=-2, until=-1)):
            raise Mistake(
                expected,
                self.program.describe_end(),
                why="Your user cannot tell a run that gave up from one that worked, or broke.",
                hint='Say that it stops here, and why, as in sys.exit("Stopped, because ...")',
            )
        return True

    def watch(self, is_enough: Callable[[str], bool]) -> str:
        """Return what it shows after our reply, once that is enough or it goes on or stalls."""
        deadline = time.monotonic() + self._moment
        while time.monotonic() < deadline and self._inbox.empty() and self.program.status() is None:
            if is_enough(self.program.printed(since=-1)):
                break
            time.sleep(0.02)
        return self.program.printed(since=-1)

    # ---- What a stage can look at ----

    @property
    def text(self) -> str:
        """All that a model would read in the latest request."""
        return rules.all_text(self.messages)

    @property
    def all_results(self) -> dict[str, str]:
        return rules.results_in(self.messages)

    def offers(self, name: str) -> bool:
        return rules.offers(self.request, name)

    def publish(self, name: str, text: str) -> str:
        """Put a web page on our own server, and return its URL."""
        self._pages[f"GET /{name}"] = text
        return f"{self._url}/{name}"

    # ---- Waiting ----

    def _wait(self, expected: str, answer: str = "") -> bool:
        """Take the next request for the model. Return False if the program ends first."""
        deadline = time.monotonic() + self._timeout
        came = f"a wait of {self._timeout:g} seconds"
        while time.monotonic() < deadline:
            if answer and self._has_printed(answer):
                deadline = min(deadline, time.monotonic() + self._moment)
            if sum(self.program.sizes()) > MAX_OUTPUT:
                came = f"over {MAX_OUTPUT:,} bytes of output"
                break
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
        if answer and self._has_printed(answer):
            raise Mistake(
                expected,
                "the answer, but the program did not end, so it was stopped",
                why="It printed its answer, but did not end. Python waits for every thread.",
                hint="Stop any thread or timer that you started, or give it daemon=True.",
            )
        raise Mistake(
            expected,
            f"{came}, so the program was stopped",
            why="It neither sent a request nor ended.",
            hint="Look for an endless loop, a wait for input, or a thread that is still running. "
            "On a slow computer, raise --timeout.",
        )

    def _has_printed(self, answer: str) -> bool:
        output = " ".join(self.program.output().split())  # lines may be wrapped
        return all(line in output for line in answer.splitlines())

    def _page_for(self, request: Request) -> Raw:
        if request.address not in self._pages:
            self._stray = request.address
            return failure(404, ONLY_CHAT)
        self.visits[request.handler.path] = self.program.printed(since=-1)
        return Raw(self._pages[request.address].encode(), content_type="text/plain; charset=utf-8")

    def _accept(self, request: Request) -> None:
        self.respond = request.respond
        self._run.callback(request.respond, failure(400, "the stage is over"))  # frees its thread
        self.steps += 1
        self.program.mark_step()

        earlier = self.messages
        self.request = rules.read_request(request.body)
        self.messages = self.request["messages"]
        self.exchanges.append((self.request, None))
        self.outline.append(f"request {self.steps}: {len(self.messages)} message(s)")
        for message in self.messages:
            rules.check_shape(message)
            text = rules.all_text([message])  # this refuses content that is not text
            if message not in earlier and message["role"] != "assistant":
                self.note_down(f"  new {message['role']}", text)

        # A setting that is wrong from the start costs one mark, in stage 1.1.
        authorization = request.handler.headers.get("Authorization", "")
        wrong = rules.wrong_setting(self.request, authorization, self.program)
        if self.steps == 1:
            self.wrong_setting = wrong
        elif wrong and not self.wrong_setting:
            raise wrong

    def note_down(self, who: str, text: str) -> None:
        self.outline.append(f"{who}: {' '.join(text.split())}")


def _in_short(call: Json) -> str:
    return "{name} {arguments}".format(**call["function"])


def words_in(text: str) -> set[str]:
    """Leave out numbers and ids. Outside ASCII, as in Chinese, each character is a word."""
    pieces = re.findall(r"[a-z0-9]+|[^\x00-\x7f]", text.lower())
    return {piece for piece in pieces if piece.isalpha()}
