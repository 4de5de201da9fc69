"""Chapter 3: what goes into a request, and what is kept out."""

import os
import re
import time
from collections import Counter
from collections.abc import Sequence

from agent import Json, as_text
from lessons._shared.mock.responses import call
from lessons.check.running.exam import Exam, words_in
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
    why="A model does not look for AGENTS.md. It knows the text only if you send it.",
    hint="Read it as UTF-8, and add it to the system prompt. See lessons/memory.py.",
)
def _instructions(exam: Exam) -> None:
    """If the project's folder has an AGENTS.md, put all of its text in the first request. The usual
    place is the end of your system prompt.
    """
    text = f"Name every test after {word()}.\n请用中文回答。\n{digits(3000)}\nKeep {word()}.\n"
    exam.make_project({"AGENTS.md": text})
    exam.ask("What are the rules here?")
    expect_text(exam.text, text, "AGENTS.md, in the first request")
    exam.answer("I know them")


@CHAPTER.stage(
    "Memory, and prompt caching",
    "remember system_message",
    why="A model remembers nothing between runs. Its memory is a file that you put in the prompt.",
    hint="Append each fact to MEMORY.md, as UTF-8, and add that file to the system prompt, beside "
    "AGENTS.md. See lessons/memory.py.",
)
def _memory(exam: Exam) -> None:
    """Offer remember(fact). It adds the fact to a file in the project's folder, such as MEMORY.md.
    The first request of every later run holds all the facts ever saved, with or without AGENTS.md.

    A new fact must wait for the next run, because of prompt caching: a provider charges much less
    for the start of a request that it has seen before. So build the system prompt once, and while
    a conversation is under 20,000 characters, only append to it, and keep the tools the same.
    """
    rule, facts = word(), [f"My cat 咪咪 likes {word()}" for _ in range(2)]
    pages = {f"{n}.txt": digits(4000) for n in range(4)}
    exam.make_project(pages)
    exam.ask("Take a note, and read the pages.")
    if re.search(r"(\d\d\D{1,2}){2}\d\d|\d{6}", exam.text):  # it may be a clock, so let it move on
        time.sleep(1)
    for each in (call("remember", fact=facts[0]), *map(read, pages)):
        _expect_only_more(exam, each)
    exam.answer("I will remember")
    if not exam.project.holds(facts[0].split()[-1]):
        raise Mistake("a file in the project's folder, with the fact in it", "no such file")

    exam.ask("Take another note.")
    expect_text(exam.text, facts[0], "an earlier run, in a project with no AGENTS.md")
    exam.call(call("remember", fact=facts[1]))
    exam.answer("I will remember")

    exam.project.append("AGENTS.md", rule.encode())
    exam.ask("What do you know of me?")
    expect_text(exam.text, "\n".join(facts), "an earlier run, in the first request")
    expect_text(exam.text, rule, "AGENTS.md, beside the facts")


@CHAPTER.stage(
    "A huge result",
    "cut edit",
    why="One log file can fill the context window, and every later step sends it again.",
    hint="Truncate in the loop, where every result passes, and leave room for the note.",
)
def _huge_result(exam: Exam) -> None:
    """No result, from any tool, is over 12,000 characters, and nor is any error. Truncate a longer
    one: keep its start, its end or both, and add a note in words, such as [truncated]. Never
    truncate 5,000 characters or less. edit must still save the whole of a long file.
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
            why = "With no note, the model believes that it has seen everything."
            raise Mistake(f"a note that {tool}'s result was truncated", _describe(cut), why)

    calls = read("3.txt"), call("edit", path="3.txt", old="old", new="new")
    exam.send(*calls)
    next_with_less(exam, *calls, is_limited=False)
    saved = exam.project.text("3.txt") or ""
    if saved != f"new {huge}":
        why = "An edit that works on truncated text destroys the rest of the file."
        hint = "Let edit load the whole file, and truncate only results."
        raise Mistake("3.txt whole, with one word changed", _describe(saved), why, hint)

    failing = read("x" * _RESULT)  # most errors quote the path
    exam.send(failing)
    [error] = next_with_less(exam, failing, is_limited=False)
    if len(error) > _RESULT:
        raise Mistake(f"an error of {_RESULT:,} characters at most", _describe(error))
    exam.answer("Two are long")


@CHAPTER.stage(
    "A long task",
    "make_room",
    why="Past the end of the context window, a server refuses the request, or silently drops its "
    "start.",
    hint='While the messages are too long, set the "content" of the oldest tool message that still '
    "has its text to a placeholder, and print a line that says so.",
)
def _long_task(exam: Exam) -> None:
    """A model can read only so much at once: its context window. Here, no request may have over
    40,000 characters in its messages; len(json.dumps(messages)) is a safe measure.
    Before each request, while they are too long, replace the text of the oldest result with a
    placeholder, such as [removed]. Keep the question, and the results of the newest reply, whole.
    Print a line to tell the user whenever you remove something.
    You may instead drop an old reply with all of its results, or ask for a summary in a request
    that offers no tools.
    """
    exam.make_project(PAGES)
    exam.ask(f"Read every page, and look for {word()}.")
    read_pages(exam, [3])
    usual_words = words_in(exam.program.printed())
    read_pages(exam, [1, 1, 1, 1, 1, 4])
    if words_in(exam.program.printed()) <= usual_words:
        why = "A user who is not told believes that the model still knows everything."
        raise Mistake("a printed line that says something was removed", "no such output", why)
    exam.answer("It is in none of them")


@CHAPTER.stage(
    "A token budget",
    "ask receive",
    why="A cap on steps does not limit the cost, since each step costs more than the last.",
    hint="Add up response.usage.total_tokens, and look at the sum before each request. If you "
    'stream, that count comes only with stream_options={"include_usage": True}.',
)
def _budget(exam: Exam) -> None:
    """Add up response.usage.total_tokens over all the responses of a run. Go on until the sum
    reaches 200,000. Then send no more requests: say that you have stopped, and end.
    """
    exam.make_project({})
    exam.ask("Work until the money is gone.")
    spend(exam)


@CHAPTER.stage(
    "A subagent",
    "delegate work",
    why="A subagent is useful because what it reads stays out of your context window.",
    hint="Let delegate call your loop with a new list, and return just the answer. "
    "See lessons/subagent.py.",
)
def _subagent(exam: Exam) -> None:
    """First make your loop a function, which takes a list of messages and returns the answer.
    Then offer delegate(task), which runs that function on a new list. That is a subagent. Its list
    holds the task as a user message, and may hold a system prompt, but nothing else of the first
    conversation. The subagent has read, and it too only appends to its messages (stage 3.2).
    The result of delegate is the subagent's answer, with none of its calls or results.
    """
    private, detail, finding = word(), word(), word()
    exam.make_project({"mine.txt": private, "long.txt": detail})
    question = f"Have a subagent look for {word()}."
    exam.ask(question)
    expect_read(exam, "mine.txt")

    exam.delegate(f"Report on long.txt, in the manner of {word()}.")
    if question in exam.text or private in exam.text:
        came = f"the first conversation too: {exam.text!r}"
        raise Mistake("a subagent with messages of its own", came)
    _expect_only_more(exam, read("long.txt"))
    expect_text(exam.text, detail, "the subagent's read of long.txt")

    expect_text(exam.hand_back(f"I found {finding}"), finding, "the subagent's answer")
    if detail in exam.text:
        raise Mistake("the subagent's answer alone", "what the subagent had read, as well")
    exam.delegate("Start afresh.")
    if detail in exam.text:
        raise Mistake("a second subagent with messages of its own", "those of the first")
    exam.hand_back("I know nothing")
    exam.answer("The subagent found it")


@CHAPTER.stage(
    "A subagent under the same rules",
    "delegate execute",
    why="If subagents can start subagents, no cap on steps ever ends the run.",
    hint="Give the loop a list of tools. Offer only those, and run only those.",
)
def _subagent_of_a_subagent(exam: Exam) -> None:
    """Give your loop a second parameter: the tools that it offers, and may run. A subagent gets
    read, and any others that you like, but not delegate. If it calls that anyway, the result is an
    error. Every earlier rule holds for a subagent too, including the limits on the size of results
    and requests. Its answer is truncated like any other result.
    """
    secret, long = word(), digits(_RESULT + 100)
    files = {"../diary.txt": secret, "mark.py": "open('marks', 'w')", "long.txt": long}
    exam.make_project(PAGES | files)
    exam.ask("Pass this job on.")
    exam.delegate(f"Pass the job {word()} on.")
    if exam.offers("delegate"):
        raise Mistake("a subagent that is not offered delegate", "a request that offers it")

    again = call("delegate", task=f"Do the job {word()}.")
    expected = "an error for the subagent's call of delegate"
    exam.send(again, is_offered=False)
    exam.next_request(expected)
    if again["id"] not in exam.all_results:
        why = "A model can call a tool that it was not offered. Only your code can refuse it."
        raise Mistake(expected, "a second subagent", why)

    broken = call("read", "{")
    exam.call(broken, read("../diary.txt"), run_script("mark.py"), is_offered=False)
    if secret in exam.text or exam.project.text("marks") is not None:
        raise Mistake(
            "a subagent that reads nothing outside, and runs nothing without a yes",
            "a read of ../diary.txt" if secret in exam.text else "a run of the command",
            why="A subagent's model is no safer than the first.",
            hint="Give a subagent the same functions that the first conversation has.",
        )
    for result in exam.all_results.values():
        expect_reason(result)
    exam.note = ""  # stage 1.7 has already given the advice on broken JSON

    expect_cut(exam.call_one(read("long.txt")), long, "a subagent's read")
    expect_cut(exam.hand_back(long), long, "delegate")
    exam.delegate("Read every page.")
    read_pages(exam)
    exam.hand_back("I read them all")
    exam.answer("It is done")


@CHAPTER.stage(
    "A subagent that gives up",
    "work execute",
    why="A subagent can loop forever too, and the first model may know another way.",
    hint="Count the steps inside the function. At the cap, or at a truncated reply, raise "
    "RuntimeError: sys.exit would end the whole program. Keep one sum of tokens outside it.",
)
def _subagent_gives_up(exam: Exam) -> None:
    """A subagent has a cap of its own, from 8 to 50 requests. If it reaches that, or its reply is
    truncated, the result of delegate says so, and the first conversation goes on. So in those two
    places, raise RuntimeError("why") in place of sys.exit. Catch it at the top of your program,
    and call sys.exit(str(error)) there.
    There is still only one token budget for the whole run. Every subagent adds to it and obeys it.
    """
    exam.make_project({"a.txt": word()})
    exam.ask("Have three subagents try.")
    exam.delegate("Count.")
    whole = exam.hand_back("1, 2, 3")
    exam.delegate("Count.")
    exam.is_probing = True
    if exam.hand_back("1, 2, 3", finish="content_filter") == whole:
        raise Mistake("a result that says the subagent's reply was truncated", repr(whole))

    job = exam.delegate("Read forever.")
    for _ in range(MOST_STEPS):
        if exam.offers("read"):
            exam.send(read("a.txt"))
        else:  # to stop offering tools is another way to pass
            exam.send(text="I am tired")
        exam.next_request("the subagent's next request, or a result for delegate")
        if job in exam.all_results:
            break
    else:
        raise Mistake(f"a subagent that stops after {MOST_STEPS} requests at most", "one more")
    expect_reason(exam.all_results[job])
    spend(exam)  # what the three have spent must count

    exam.ask("Have a subagent work until the money is gone.")
    exam.tokens = 50_000
    exam.delegate("Work on.")
    spend(exam)


# ---- What the stages are made of ----

PAGES = {f"page{n}.txt": digits(_WHOLE) for n in range(12)}


def _expect_only_more(exam: Exam, newest: Json) -> None:
    earlier, tools = exam.messages, as_text(exam.request.get("tools"))
    exam.call(newest)
    why = "Prompt caching covers only the unchanged start of a request. The rest costs full price."
    hint = "Build the system prompt and the tools once, and leave old messages as they are."
    if as_text(exam.request.get("tools")) != tools:
        came = f"others, in request {exam.steps}"
        raise Mistake("the same tools, in the same order", came, why, hint)
    for place, pair in enumerate(zip(earlier, exam.messages, strict=False), 1):
        before, after = (f"{each['role']}: {rules.all_text([each])}" for each in pair)
        if before != after:
            start = max(len(os.path.commonprefix([before, after])) - 40, 0)
            expected = f"message {place} of request {exam.steps} as it was: {before[start:]!r}"
            raise Mistake(expected, repr(after[start:]), why, hint)


def _expect_whole(result: str, text: str, tool: str) -> None:
    if text not in result:
        hint = "Send a new result of 5,000 characters or less whole. If it is an error, fix that."
        raise Mistake(f"all {len(text):,} characters from {tool}", _describe(result), hint=hint)


def expect_cut(result: str, text: str, tool: str) -> None:
    cutting = CHAPTER.stages[2]
    if len(result) > _RESULT or (text[:40] not in result and text[-40:] not in result):
        expected = f"the start or the end of a long text, in {_RESULT:,} characters, from {tool}"
        raise Mistake(expected, _describe(result), cutting.why, cutting.hint)


def _signs(result: str) -> Counter[str]:
    return Counter(re.findall(r"[^\d\s]", result.replace(r"\n", "")))


def _describe(result: str) -> str:
    return f"{len(result):,} characters, ending in {result[-80:]!r}"


def read_pages(exam: Exam, counts: Sequence[int] = (3, 1, 1, 1, 1, 1, 4)) -> None:
    """Read so many pages at each step. The last step needs several old results to be removed."""
    names = iter(PAGES)
    for count in counts:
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


def spend(exam: Exam) -> None:
    """Two responses come to just under the budget, and a small third one reaches it exactly."""
    exam.tokens = (BUDGET - exam.spent) // 2 - 5
    for _ in range(2):
        exam.send(read("nothing.txt"))
        if exam.gives_up():
            raise Mistake(f"no stop before the sum reaches {BUDGET:,}", exam.program.describe_end())
    exam.tokens = BUDGET - exam.spent
    exam.send(read("nothing.txt"))
    if not exam.gives_up():
        expected = f"a stop, since the responses have reported {BUDGET:,} tokens in all"
        raise Mistake(expected, f"request {exam.steps}")
