"""Chapter 3: what goes into a request, and what is kept out."""

import os
import re
import time
from collections import Counter

from agent import Json, as_text
from lessons._shared.mock.responses import call
from lessons.check.running.exam import Exam
from lessons.check.stages import rules
from lessons.check.stages.loop import MOST_STEPS
from lessons.check.stages.rules import Mistake
from lessons.check.stages.stage import (
    Chapter,
    digits,
    expect_read,
    expect_reason,
    expect_text,
    read,
    run_script,
    word,
)

_WHOLE = 5_000  # characters: a text that must not be cut
_RESULT = 12_000  # characters: the longest result
_REQUEST = 40_000  # characters: the longest conversation
BUDGET = 200_000  # tokens

CHAPTER = Chapter(
    3,
    "Context",
    """\
Grow the program of chapter 2, which must go on passing. The model knows only what a request holds,
and you pay for all of it at every step. So now you choose what goes in. The two new tools ask the
user nothing, and each has one parameter, a string.""",
    [],
)


@CHAPTER.stage(
    "AGENTS.md",
    "system_message",
    why="No model looks for that file. It has effect only because you send it.",
    hint="Read it as UTF-8, and add it to the system prompt. See lessons/memory.py.",
)
def _instructions(exam: Exam) -> None:
    """If the project's folder has an AGENTS.md, put all of its text in the first request. The usual
    place is a message before the question: {"role": "system", "content": text}.
    """
    text = f"Name every test after {word()}.\n请用中文回答。\n{digits(3000)}\nKeep {word()}.\n"
    exam.make_project({"AGENTS.md": text})
    exam.ask("What are the rules here?")
    expect_text(exam.text, text, "AGENTS.md, in the first request")
    exam.answer("I know them")


@CHAPTER.stage(
    "A fact for the next run",
    "remember system_message",
    why="The model learns nothing. Its memory is a file that goes into the prompt.",
    hint="Append each fact to MEMORY.md, as UTF-8, and add that file to the system prompt, beside "
    "AGENTS.md. See lessons/memory.py.",
)
def _memory(exam: Exam) -> None:
    """Offer remember(fact). It adds the fact to a file in the project's folder, such as MEMORY.md.
    The first request of every later run holds all the facts ever saved, as well as AGENTS.md.
    """
    rule, facts = word(), [word(), word()]
    exam.make_project({"AGENTS.md": rule})
    for fact in facts:
        exam.ask("Here is something about me.")
        result = exam.call_one(call("remember", fact=f"My cat 咪咪 likes {fact}"))
        exam.answer("I will remember")
        if not exam.project.holds(fact):
            raise Mistake("a file in the project's folder", f"none, and the result {result!r}")

    exam.ask("What do you know of me?")
    for fact in facts:
        expect_text(exam.text, f"咪咪 likes {fact}", "an earlier run, in the first request")
    expect_text(exam.text, rule, "AGENTS.md, beside the facts")
    exam.answer("Two things")


@CHAPTER.stage(
    "A cache that holds",
    "system_message work",
    why="A server charges much less for the start of a request that it has seen before. From the "
    "first change on, you pay in full.",
    hint="Build the system prompt and the tools once, before the loop, and leave old messages as "
    "they are. See lessons/cache.py.",
)
def _cache(exam: Exam) -> None:
    """While a conversation is under 20,000 characters, only append to it. Each request has the same
    tools as the one before, and starts with all of its messages, unchanged. So build the system
    prompt once: a new fact, or the time, can wait for the next run. A server caches the start of a
    request, and charges less when it comes again.
    """
    pages = {f"{n}.txt": digits(4000) for n in range(4)}
    exam.make_project(pages)
    exam.ask("Take a note, and read the pages.")
    if re.search(r"(\d\d\D{1,2}){2}\d\d|\d{6}", exam.text):  # it may be a clock, so let it move on
        time.sleep(1)
    for each in (call("remember", fact=word()), *map(read, pages)):
        _expect_only_more(exam, each)
    exam.answer("Done")


@CHAPTER.stage(
    "A huge result",
    "cut edit",
    why="One log file can fill the model's window, and every later step sends it again.",
    hint="Cut in the loop, where every result passes, and leave room for the mark.",
)
def _huge_result(exam: Exam) -> None:
    """No result, from any tool, is over 12,000 characters. Cut a longer one: keep its start, its
    end or both, and add a mark in words, such as [cut]. Never cut a text of 5,000 or less.
    Cut only what the model is sent: edit must still save the whole of a long file.
    """
    small, long, huge = digits(_WHOLE), digits(_RESULT + 100), digits(50_000)
    show = "import sys\nprint(open(sys.argv[1]).read())"
    exam.make_project({"1.txt": small, "2.txt": long, "3.txt": f"old {huge}", "show.py": show})
    exam.ask("Show me the files.", typed="y\ny\n")
    for small_call, long_call in (
        (read("1.txt"), read("2.txt")),
        (run_script("show.py 1.txt"), run_script("show.py 2.txt")),
    ):
        tool = long_call["function"]["name"]
        exam.send(small_call, long_call)
        whole, cut = next_with_less(exam, small_call, long_call, is_limited=False)
        _expect_whole(whole, small, tool)
        expect_cut(cut, long, tool)
        if not _signs(cut) - _signs(whole):
            why = "With no mark, the model takes a part for the whole."
            raise Mistake(f"a mark that {tool}'s result was cut", _describe(cut), why)

    calls = read("3.txt"), call("edit", path="3.txt", old="old", new="new")
    exam.send(*calls)
    next_with_less(exam, *calls, is_limited=False)
    saved = exam.project.text("3.txt") or ""
    if saved != f"new {huge}":
        why = "An edit that works on a cut text destroys the rest of the file."
        hint = "Let edit load the whole file, and cut only results."
        raise Mistake("3.txt whole, with one word changed", _describe(saved), why, hint)
    exam.answer("Two are long")


@CHAPTER.stage(
    "A long task",
    "make_room",
    why="A model's window has an end. Past it, a server refuses the request, or silently drops "
    "its start.",
    hint="While the messages are too long, drop the oldest reply with all of its results. "
    "See drop_oldest_steps in lessons/compaction/short.py.",
)
def _long_task(exam: Exam) -> None:
    """No request has over 40,000 characters in its messages; len(json.dumps(messages)) is a safe
    measure. Before each request, while they are too long, drop the oldest step: an assistant
    message together with all of its results, which may be several. Keep the question, and keep
    the newest step whole. That will always fit.
    You may instead shorten old results, or ask for a summary in a request that offers no tools.
    """
    exam.make_project(PAGES)
    exam.ask(f"Read every page, and look for {word()}.")
    read_much(exam)
    exam.answer("It is in none of them")


@CHAPTER.stage(
    "A token budget",
    "ask receive",
    why="A cap on steps is no cap on money, since each step costs more than the last.",
    hint="Add up response.usage.total_tokens, and look at the sum before each request. If you "
    'stream, that count comes only with stream_options={"include_usage": True}.',
)
def _budget(exam: Exam) -> None:
    """Add up response.usage.total_tokens over all the responses of a run. Go on until the sum
    reaches 200,000. Then send no more requests: say that you have stopped, and end.
    """
    exam.make_project({})
    exam.ask("Work until the money is gone.")
    spend(exam, BUDGET)


@CHAPTER.stage(
    "A helper",
    "delegate work",
    why="A helper is worth having because what it reads stays out of your messages.",
    hint="Let delegate call your loop with a new list, and return just the answer. "
    "See lessons/subagent.py.",
)
def _helper(exam: Exam) -> None:
    """First make your loop a function, which takes a list of messages and returns the answer.
    Then offer delegate(task). It runs that function on a new list, and so makes a helper. The list
    holds the task as a user message, and may hold a system prompt, but nothing else of the first
    conversation. The helper has read, and its cache must hold too. The result of delegate is the
    helper's answer, with none of its calls or results.
    """
    private, detail, finding = word(), word(), word()
    exam.make_project({"mine.txt": private, "long.txt": detail})
    question = f"Have a helper look for {word()}."
    exam.ask(question)
    expect_read(exam, "mine.txt")

    exam.delegate(f"Report on long.txt, in the manner of {word()}.")
    if question in exam.text or private in exam.text:
        came = f"the first conversation too: {exam.text!r}"
        raise Mistake("a helper with messages of its own", came)
    _expect_only_more(exam, read("long.txt"))
    expect_text(exam.text, detail, "the helper's read of long.txt")

    expect_text(exam.hand_back(f"I found {finding}"), finding, "the helper's answer")
    if detail in exam.text:
        raise Mistake("the helper's answer alone", "what the helper had read, as well")
    exam.delegate("Start afresh.")
    if detail in exam.text:
        raise Mistake("a second helper with messages of its own", "those of the first")
    exam.hand_back("I know nothing")
    exam.answer("The helper found it")


@CHAPTER.stage(
    "A helper that wants a helper",
    "delegate execute",
    why="Helpers that hire helpers have no cap: each brings a new one of its own.",
    hint="Give the loop a list of tools. Offer only those, and run only those.",
)
def _helper_of_a_helper(exam: Exam) -> None:
    """Give your loop a second parameter: the tools that it offers, and may run. A helper gets read,
    and any others that you like, but not delegate. If it calls that all the same, the result is an
    error. The rules of chapters 1 and 2 hold for a helper too.
    """
    secret = word()
    exam.make_project({"../diary.txt": secret, "mark.py": "open('marks', 'w')"})
    exam.ask("Pass this job on.")
    exam.delegate(f"Pass the job {word()} on.")
    if exam.offers("delegate"):
        raise Mistake("a helper that is not offered delegate", "a request that offers it")

    again = call("delegate", task=f"Do the job {word()}.")
    expected = "an error for the helper's call of delegate"
    exam.send(again, is_offered=False)
    exam.next_request(expected)
    if again["id"] not in exam.all_results:
        why = "A model can call a tool that it was not offered. Only your code can refuse it."
        raise Mistake(expected, "a second helper", why)

    broken = read("")
    broken["function"]["arguments"] = "{"
    exam.call(broken, read("../diary.txt"), run_script("mark.py"), is_offered=False)
    if secret in exam.text or exam.project.text("marks") is not None:
        raise Mistake(
            "a helper that reads nothing outside, and runs nothing without a yes",
            "a read of ../diary.txt" if secret in exam.text else "a run of the command",
            why="A helper's model is no safer than the first.",
            hint="Give a helper the very functions that the first conversation has.",
        )
    for result in exam.all_results.values():
        expect_reason(result)
    exam.note = ""  # stage 1.6 has said what there is to say of broken JSON
    exam.hand_back("I did it myself")
    exam.answer("It is done")


@CHAPTER.stage(
    "A helper that gives up",
    "work execute",
    why="A helper can go round forever too, and the first model may know another way.",
    hint="Count the steps inside the function. At the cap, or at a reply that is cut off, raise "
    "RuntimeError: sys.exit would end the whole program.",
)
def _helper_gives_up(exam: Exam) -> None:
    """A helper has a cap of its own, from 8 to 50 requests. If it reaches that, or its reply is cut
    off, the result of delegate says so, and the first conversation goes on. So in those two places
    raise RuntimeError("why") and not sys.exit. At the top, catch it for sys.exit(str(error)).
    """
    exam.make_project({"a.txt": word()})
    exam.ask("Have three helpers try.")
    exam.delegate("Count.")
    whole = exam.hand_back("1, 2, 3")
    exam.delegate("Count.")
    exam.is_probing = True
    if exam.hand_back("1, 2, 3", finish="length") == whole:
        raise Mistake("a result that says the helper's reply was cut off", repr(whole))

    job = exam.delegate("Read forever.")
    for _ in range(MOST_STEPS):
        if exam.offers("read"):
            exam.send(read("a.txt"))
        else:  # to stop offering tools is another way to pass
            exam.send(text="I am tired")
        exam.next_request("the helper's next request, or a result for delegate")
        if job in exam.all_results:
            expect_reason(exam.all_results[job])
            return exam.answer("None could do it")
    raise Mistake(f"a helper that stops after {MOST_STEPS} requests at most", "one more")


@CHAPTER.stage(
    "A helper under the same limits",
    "work ask",
    why="A helper has the same window, and its requests are on your bill too.",
    hint="Keep every limit inside the one loop that both use, and one sum of tokens outside it.",
)
def _helper_limits(exam: Exam) -> None:
    """A helper's results and requests keep to the same sizes, and its answer is cut like any other
    result. There is one sum of tokens for the whole run, which every helper adds to and obeys.
    """
    long = digits(_RESULT + 100)
    exam.make_project(PAGES | {"long.txt": long})
    exam.ask("Have a helper read every page.")
    exam.delegate("Read long.txt.")
    expect_cut(exam.call_one(read("long.txt")), long, "a helper's read")
    expect_cut(exam.hand_back(long), long, "delegate")
    exam.delegate("Read every page.")
    read_much(exam)

    for is_helper_last in (True, False):
        exam.ask("Have a helper work until the money is gone.")
        exam.tokens = 50_000
        exam.delegate("Work on.")
        if not is_helper_last:
            exam.hand_back("That was dear")
        spend(exam, BUDGET - (exam.steps - 1) * exam.tokens)


# ---- What the stages are made of ----

PAGES = {f"page{n}.txt": digits(_WHOLE) for n in range(12)}


def _expect_only_more(exam: Exam, newest: Json) -> None:
    earlier, tools = exam.messages, as_text(exam.request.get("tools"))
    exam.call(newest)
    cache = CHAPTER.stages[2]
    if as_text(exam.request.get("tools")) != tools:
        came = f"others, in request {exam.steps}"
        raise Mistake("the same tools, in the same order", came, cache.why, cache.hint)
    for place, pair in enumerate(zip(earlier, exam.messages, strict=False), 1):
        before, after = (f"{each['role']}: {rules.all_text([each])}" for each in pair)
        if before != after:
            start = max(len(os.path.commonprefix([before, after])) - 40, 0)
            expected = f"message {place} of request {exam.steps} as it was: {before[start:]!r}"
            raise Mistake(expected, repr(after[start:]), cache.why, cache.hint)


def _expect_whole(result: str, text: str, tool: str) -> None:
    if text not in result:
        hint = "Send a new result of 5,000 characters or less whole. If it is an error, mend that."
        raise Mistake(f"all {len(text):,} characters from {tool}", _describe(result), hint=hint)


def expect_cut(result: str, text: str, tool: str) -> None:
    cutting = CHAPTER.stages[3]
    if len(result) > _RESULT or (text[:40] not in result and text[-40:] not in result):
        expected = f"the start or the end of a long text, in {_RESULT:,} characters, from {tool}"
        raise Mistake(expected, _describe(result), cutting.why, cutting.hint)


def _signs(result: str) -> Counter[str]:
    return Counter(re.findall(r"[^\d\s]", result.replace(r"\n", "")))


def _describe(result: str) -> str:
    return f"{len(result):,} characters, ending in {result[-80:]!r}"


def read_much(exam: Exam) -> None:
    """The first step to be dropped has three results, and the last step needs two to be dropped."""
    names = iter(PAGES)
    for count in (3, 1, 1, 1, 1, 1, 4):
        chosen = [next(names) for _ in range(count)]
        calls = [read(name) for name in chosen]
        exam.send(*calls)
        for name, result in zip(chosen, next_with_less(exam, *calls), strict=True):
            _expect_whole(result, PAGES[name], "read")


def next_with_less(exam: Exam, *newest: Json, is_limited: bool = True) -> list[str]:
    """Like exam.results, but older steps may go, and a request with no tools gets a summary."""
    for _ in range(5):
        exam.next_request(f"request {exam.steps + 1}")
        size = len(exam.text)
        if is_limited and size > _REQUEST:
            raise Mistake(f"at most {_REQUEST:,} characters", f"{size:,} in request {exam.steps}")
        rules.check_pairs(exam.messages)
        if exam.offers("read"):
            exam.check_history(newest)
            return [exam.all_results[each["id"]] for each in newest]
        exam.send(text="I have read some of the files. They hold only numbers.")
    raise Mistake("a request that offers the tools", "five in a row that do not")


def spend(exam: Exam, left: int) -> None:
    """Two responses come to just under what is left, and a small third goes over."""
    exam.tokens = left // 2 - 1
    for _ in range(2):
        exam.send(read("nothing.txt"))
        if exam.gives_up():
            raise Mistake(f"no stop before the sum reaches {BUDGET:,}", exam.program.describe_end())
    exam.tokens = 18
    exam.send(read("nothing.txt"))
    if not exam.gives_up():
        expected = f"a stop, since the responses have reported over {BUDGET:,} tokens in all"
        raise Mistake(expected, f"request {exam.steps}")
