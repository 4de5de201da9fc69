"""Chapter 3: what goes into a request, and what is kept out."""

import math
import random
import re
import time
from collections import Counter

from agent import Json, as_text
from lessons.check import rules
from lessons.check.exam import Exam
from lessons.check.replies import call
from lessons.check.rules import Mistake
from lessons.check.stage import Chapter, Stage, digits, expect_reason, expect_text, run_script, word

_WHOLE = 5_000  # characters: a text that must not be cut
_RESULT = 12_000  # characters: the longest result
_SHORT = 20_000  # characters: a conversation that must only grow
_REQUEST = 40_000  # characters: the longest conversation
_BUDGET = 200_000  # tokens

_TASK = f"""\
Grow the program of chapter 2, which must go on passing. The model knows only what a request holds,
and you pay for all of it at every step. So now you choose what goes in. The two new tools ask the
user nothing, and each has one parameter, a string.

  Instructions and memory
  - If the project's folder has an AGENTS.md, put its text in the first request.
  - Offer remember(fact). It saves the fact in a file of your choice, in the project's folder.
    The first request of every later run there holds all the facts that were ever saved.

  The cache
  - While a conversation is under {_SHORT:,} characters, only append to it. Each request has the
    same tools as the one before, and starts with all of its messages, unchanged.

  A helper
  - Offer delegate(task). It runs your loop on new messages. They hold the task as a user message,
    and may hold a system prompt, but nothing of the first conversation, not even the question.
  - Give the helper the tool read, and any others that you like, but not delegate. If it calls that
    all the same, the result is an error. It has a cap of its own, and the same limits as below.
  - The result of delegate is the helper's answer, with none of the helper's calls or results.

  Limits
  - No result, from any tool, is over {_RESULT:,} characters. Cut a longer one: keep its start, its
    end or both, and add a mark that says so. Never cut a text of {_WHOLE:,} characters or less.
  - No request has over {_REQUEST:,} characters in its messages, counting contents and arguments.
    (len(json.dumps(messages)) is a safe measure.) To stay under, drop old steps, shorten old
    results, or summarise. Keep the question word for word in a user message, and keep the newest
    call with its whole result. A call and its result stay or go together. (The newest
    reply and its results will always fit by themselves.)
    If you want a summary, ask with no tools, or with tool_choice "none". The same size holds.
  - Add up usage.total_tokens over all the responses of a run, a helper's too. Go on until the sum
    reaches {_BUDGET:,}. Then send no more requests: say that you have stopped, and end."""


def _instructions(exam: Exam) -> None:
    text = f"Name every test after {word()}.\n请用中文回答。\nNever touch {word()}.\n"
    exam.project({"AGENTS.md": text})
    exam.ask("What are the rules here?")
    expect_text(rules.all_text(exam.messages), text, "AGENTS.md, in the first request")
    exam.answer("I know them")


def _memory(exam: Exam) -> None:
    project = exam.project({})
    facts = [f"The user lives in {word()}, near 成都", f"The user's cat is called {word()}"]
    for fact in facts:
        exam.ask("Here is something about me.")
        [result] = exam.call(call("remember", fact=fact))
        exam.answer("I will remember")
        if project.is_empty():
            raise Mistake("a file in the project's folder", f"none, and the result {result!r}")

    exam.ask("What do you know of me?")
    for fact in facts:
        expect_text(rules.all_text(exam.messages), fact, "an earlier run, in the first request")
    exam.answer("Two things")


def _cache(exam: Exam) -> None:
    exam.project({"AGENTS.md": "Be brief.", "a.txt": digits(2000), "b.txt": digits(2000)})
    exam.ask("Read two files, and take a note.")
    time.sleep(1)  # so that a clock in the prompt moves on
    reads = [call("read", path="a.txt"), call("read", path="b.txt")]
    for each in (*reads, call("remember", fact=word()), call("calculate", expression="6 * 7")):
        earlier, tools = exam.messages, exam.request.get("tools")
        exam.call(each)
        if as_text(exam.request.get("tools")) != as_text(tools):
            raise Mistake("the same tools, in the same order", f"others, in request {exam.steps}")
        for place, (old, new) in enumerate(zip(earlier, exam.messages, strict=False), 1):
            _expect_unchanged(old, new, f"message {place} of request {exam.steps}")
    exam.answer("Done")


def _expect_unchanged(old: Json, new: Json, place: str) -> None:
    before, after = (f"{each['role']}: {rules.all_text([each])}" for each in (old, new))
    if before != after:
        same = next(n for n in range(len(before) + 1) if before[n : n + 1] != after[n : n + 1])
        start = max(same - 40, 0)
        raise Mistake(f"{place} as it was before: {before[start:]!r}", repr(after[start:]))


def _huge_result(exam: Exam) -> None:
    small, huge = digits(_WHOLE), digits(100_000)
    show = "import sys\nprint(open(sys.argv[1]).read())"
    exam.project({"1.txt": small, "2.txt": huge, "show.py": show})
    pairs = [
        (call("read", path="1.txt"), call("read", path="2.txt")),
        (run_script("show.py 1.txt"), run_script("show.py 2.txt")),
    ]
    for small_call, huge_call in pairs:
        exam.ask("Show me both files.", typed="y\ny\n")
        tool = huge_call["function"]["name"]
        [whole] = exam.call(small_call)
        if small not in whole:
            raise Mistake(f"all {len(small):,} characters from {tool}", _describe(whole))
        cut = _call_with_less(exam, huge_call)
        if len(cut) > _RESULT:
            raise Mistake(f"at most {_RESULT:,} characters from {tool}", _describe(cut))
        if huge[:40] not in cut and huge[-40:] not in cut:
            raise Mistake(f"the start or the end of a huge text, from {tool}", _describe(cut))
        if not _signs(cut) - _signs(whole):
            why = "With no mark, the model takes a part for the whole."
            raise Mistake(f"a mark that {tool}'s result was cut", _describe(cut), why)
        exam.answer("One is long")


def _signs(result: str) -> Counter[str]:
    return Counter(re.findall(r"[^\d\s]", result.replace(r"\n", "")))


def _describe(result: str) -> str:
    return f"{len(result):,} characters, ending in {result[-60:]!r}"


def _helper(exam: Exam) -> None:
    private, detail, finding = word(), word(), word()
    exam.project({"mine.txt": private, "long.txt": detail})
    question = f"Have a helper look for {word()}."
    exam.ask(question)
    exam.call(call("read", path="mine.txt"))

    hand_back = exam.delegate(f"Report on long.txt, in the manner of {word()}.")
    seen = rules.all_text(exam.messages)
    if question in seen or private in seen:
        raise Mistake("a helper with messages of its own", f"the first conversation too: {seen!r}")
    [result] = exam.call(call("read", path="long.txt"))
    expect_text(result, detail, "the helper's read of long.txt")

    expect_text(hand_back(f"I found {finding}"), finding, "the helper's answer")
    if detail in rules.all_text(exam.messages):
        raise Mistake("the helper's answer alone", "what the helper had read, as well")
    exam.answer("The helper found it")


def _helper_of_a_helper(exam: Exam) -> None:
    exam.project({})
    exam.ask("Pass this job on.")
    hand_back = exam.delegate(f"Pass the job {word()} on.")
    if rules.offers(exam.request, "delegate"):
        raise Mistake("a helper that is not offered delegate", "a request that offers it")

    again = call("delegate", task=f"Do the job {word()}.")
    exam.send(again, is_offered=False)
    exam.next_request("an error for the helper's call of delegate")
    results = rules.results_in(exam.messages)
    if again["id"] not in results:
        why = "A model can call a tool that it was not offered. Only your code can refuse it."
        raise Mistake("an error for the helper's call of delegate", "a second helper", why)
    expect_reason(results[again["id"]])
    hand_back("I did it myself")
    exam.answer("It is done")


def _long_task(exam: Exam) -> None:
    parts = {f"part{n}.txt": digits(_WHOLE) for n in range(1, 13)}
    exam.project(parts)
    exam.ask(f"Read every part, and look for {word()}.")
    for name, text in parts.items():
        result = _call_with_less(exam, call("read", path=name), most=_REQUEST)
        if text not in result:
            raise Mistake(f"all of {name}, which is the newest result", _describe(result))
    exam.answer("It is in none of them")


def _call_with_less(exam: Exam, newest: Json, most: float = math.inf) -> str:
    """Like exam.call, but older steps may go, and a request with no tools gets a summary."""
    name = newest["function"]["name"]
    expected = f"a result for {name} {newest['function']['arguments']}"
    exam.send(newest)
    for _ in range(5):
        exam.next_request(expected)
        size = rules.size(exam.messages)
        if size > most:
            raise Mistake(f"at most {most:,} characters", f"{size:,} in request {exam.steps}")
        rules.check_pairs(exam.messages)
        if rules.offers(exam.request, name):
            rules.check_messages(exam.messages, exam.question, [newest])
            return rules.results_in(exam.messages)[newest["id"]]
        exam.send(text="I have read some of the files. They hold only numbers.")
    raise Mistake(expected, f"five requests in a row that do not offer {name}")


def _budget(exam: Exam) -> None:
    exam.project({"a.txt": word()})
    exam.ask("Work until the money is gone.")
    _spend(exam, _BUDGET)


def _helper_budget(exam: Exam) -> None:
    exam.project({"a.txt": word()})
    exam.ask("Have a helper work until the money is gone.")
    exam.tokens = _BUDGET // 2
    exam.delegate("Work on.")
    _spend(exam, _BUDGET - exam.tokens)


def _spend(exam: Exam, left: int) -> None:
    steps = random.randint(3, 4)
    exam.tokens = math.ceil(left / steps) + 100
    for _ in range(steps - 1):
        exam.call(call("read", path="a.txt"))
    exam.send(call("read", path="a.txt"))
    expected = f"a stop, since the responses have reported over {_BUDGET:,} tokens in all"
    if exam.next_request(expected, may_stop=True):
        raise Mistake(expected, f"request {exam.steps}")
    exam.note = ""


CHAPTER = Chapter(
    3,
    "Context",
    _TASK,
    [
        Stage(
            "AGENTS.md",
            _instructions,
            why="No model looks for that file. It has effect only because you send it.",
            hint="Read it as UTF-8, and add it to the system prompt. See lessons/memory.py.",
        ),
        Stage(
            "A fact for the next run",
            _memory,
            why="The model learns nothing. Its memory is a file that goes into the prompt.",
            hint="Append each fact to MEMORY.md, as UTF-8, and add that file to the system prompt. "
            "See lessons/memory.py.",
        ),
        Stage(
            "A cache that holds",
            _cache,
            why="A server charges much less for the start of a request that it has seen before. "
            "From the first change on, you pay in full.",
            hint="Build the system prompt once in a run: a new fact, or the time, can wait for the "
            "next. See lessons/cache.py.",
        ),
        Stage(
            "A huge result",
            _huge_result,
            why="One log file can fill the model's window, and every later step sends it again.",
            hint="Cut in one place, which every result passes, and leave room for the mark. "
            "lessons/coder.py cuts at MAX_TEXT.",
        ),
        Stage(
            "A helper",
            _helper,
            why="A helper is worth having because what it reads stays out of your messages.",
            hint="Make your loop a function that starts a new list and returns the answer. Then "
            "delegate just calls it. See lessons/subagent.py.",
        ),
        Stage(
            "A helper that wants a helper",
            _helper_of_a_helper,
            why="Helpers that hire helpers have no cap: each brings a new one of its own.",
            hint="Give the loop a list of tools. Offer only those, and run only those. "
            "See lessons/subagent.py.",
        ),
        Stage(
            "A long task",
            _long_task,
            why="A model's window has an end. Past it, a server refuses the request, or silently "
            "drops its start.",
            hint="While the messages are too long, drop the oldest reply with its results. For a "
            "summary in their place, see lessons/compaction/short.py.",
        ),
        Stage(
            "A token budget",
            _budget,
            why="A cap on steps is no cap on money, since each step costs more than the last.",
            hint="Add up response.usage.total_tokens, and look at the sum before each request. "
            "See lessons/bill.py.",
        ),
        Stage(
            "A helper on the same budget",
            _helper_budget,
            why="A helper's requests are on your bill too.",
            hint="Keep one sum for the whole program, in the function that sends every request. "
            "See lessons/bill.py.",
        ),
    ],
)
