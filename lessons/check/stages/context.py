"""Chapter 3: what goes into a request, and what is kept out."""

import os
import re
import time
from collections import Counter

from agent import Json, as_text
from lessons._shared.mock.responses import call
from lessons.check.running.exam import Exam, words_in
from lessons.check.stages.loop import MOST_STEPS
from lessons.check.stages.rules import Mistake, all_text, with_role
from lessons.check.stages.stage import (
    Chapter,
    digits,
    edit,
    expect_edit,
    expect_file,
    expect_no_text,
    expect_read,
    expect_reason,
    expect_refused,
    expect_text,
    expect_told,
    read,
    remember,
    run,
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
    hint="Read it as UTF-8, and add all of it to the system prompt. See lessons/memory.py.",
)
def _instructions(exam: Exam) -> None:
    """If the project's folder has an AGENTS.md, put all of its text in the first request. The usual
    place is the end of your system prompt.
    """
    text = f"# {word()}\n请用中文回答。\n{digits(20_000)}" + "\n" * 300 + f"Keep {word()}.\n"
    exam.ask("What are the rules here?", {"AGENTS.md": text})
    expect_text(exam.text, text, "AGENTS.md, in the first request")


@CHAPTER.stage(
    "Memory, and prompt caching",
    "remember system_message",
    why="A model remembers nothing between runs. Its memory is a file that you put in the prompt.",
    hint="Append each fact to MEMORY.md, as UTF-8, and add all of that file to the system prompt, "
    "beside AGENTS.md. See lessons/memory.py.",
)
def _memory(exam: Exam) -> None:
    """Offer remember(fact). It adds the fact to a file in the project's folder, such as MEMORY.md.
    The first request of every later run holds all the facts ever saved, with or without AGENTS.md.

    A new fact must wait for the next run, because of prompt caching: a provider charges much less
    for the start of a request that it has seen before. So build the system prompt once, and while
    a conversation is under 20,000 characters, only append to it, and keep the tools the same.
    """
    rule, opening = word(), digits(200)
    facts = [f"{opening} 咪咪 likes {word()}" for _ in range(50)]  # they differ only at the end
    pages = {f"{n}.txt": digits(2800) for n in range(6)}
    exam.ask("Take a note, and read the pages.", pages)
    if re.search(r"(\d\d\D{1,2}){2}\d\d|\d{6}", exam.text):  # it may be a clock, so let it move on
        time.sleep(1)
    for each in (remember(facts[0]), *map(read, pages)):
        expect_only_more(exam, each)
    exam.answer("I will remember")
    if not exam.project.holds(facts[0][-10:]):
        raise Mistake("a file in the project's folder, with the fact in it", "no such file")

    exam.ask("Take more notes.")
    expect_text(exam.text, facts[0], "an earlier run, in a project with no AGENTS.md")
    exam.call(*map(remember, facts[1:]))
    exam.answer("I will remember")

    exam.project.append({"AGENTS.md": rule})
    exam.ask("What do you know of me?")
    expect_text(exam.text, "\n".join(facts), "an earlier run, in the first request")
    expect_text(exam.text, rule, "AGENTS.md, beside the facts")


@CHAPTER.stage(
    "A huge result",
    "cut edit",
    why="One log file can fill the context window, and every later step sends it again.",
    hint="Truncate in the loop, where every result and error passes, and leave room for the note.",
)
def _huge_result(exam: Exam) -> None:
    """No result, from any tool, is over 12,000 characters, and nor is any error. Truncate a longer
    one: keep its start, its end or both, and add a note in words, such as [truncated]. Never
    truncate 5,000 characters or less. edit must still save the whole of a long file.
    """
    small, long = digits(_WHOLE), digits(_RESULT + 1)
    files = {
        "1.txt": small,
        "2.txt": long,
        "3.txt": f"old {digits(50_000)}",
        "1.py": f"print({small[:4900]!r})",  # this leaves room for the exit status
        "2.py": f"import sys\nfor stream in sys.stdout, sys.stderr: stream.write({long!r})",
    }
    exam.ask("Show me the files.", files, typed="y\ny\n")
    for tool, text, calls in (
        ("read", small, map(read, ["1.txt", "2.txt"])),
        ("run", small[:4900], map(run_script, ["1.py", "2.py"])),
    ):
        whole, cut = exam.call(*calls)
        _expect_whole(whole, text, tool)
        expect_cut(cut, long, tool)
        if not _signs(cut) - _signs(whole):
            raise Mistake(
                f"a note that {tool}'s result was truncated",
                repr(cut),
                why="With no note, the model believes that it has seen everything.",
            )

    hint = "Let edit load the whole file, or it destroys the rest. Truncate only results."
    expect_edit(exam, "3.txt", "old", "new", hint)

    for failing in (read("x" * _RESULT), call("read", "x" * _RESULT)):  # an error may quote these
        error = exam.call_one(failing)
        if len(error) > _RESULT:
            raise Mistake(f"an error of {_RESULT:,} characters at most", f"one of {len(error):,}")


@CHAPTER.stage(
    "A long task",
    "make_room",
    why="Past the end of the context window, a server refuses the request, or silently drops its "
    "start.",
    hint='While json.dumps(messages) is too long, set the "content" of the oldest tool message '
    "that still has its text to a placeholder, and print a line that says so.",
)
def _long_task(exam: Exam) -> None:
    """A model can read only so much at once: its context window. Here, no request may have over
    40,000 characters in its messages; len(json.dumps(messages)) is a safe measure.
    Before each request, while they are too long, replace the text of the oldest result with a
    placeholder, such as [removed]. Keep the question, and all results of the newest reply, whole.
    If nothing else is left to remove, send the request as it is, even if it is too long.
    Print a line to tell the user whenever you remove something.
    You may instead drop an old reply with all of its results, or ask for a summary in a request
    that offers no tools.
    """
    exam.ask(
        f"Read every page, and look for {word()}.",
        {"AGENTS.md": digits(_WHOLE), "notes.txt": "None."},
    )
    exam.call(remember(digits(_WHOLE)))  # a prompt and a call take room too
    exam.call(read("notes.txt"))
    read_pages(exam, 3, 3, 1, 4, 9)


@CHAPTER.stage(
    "A token budget",
    "ask receive",
    why="A cap on steps does not limit the cost, since each step costs more than the last.",
    hint="Add up response.usage.total_tokens, and stop before a request if sum >= 200_000. If you "
    'stream, that count comes only with stream_options={"include_usage": True}.',
)
def _budget(exam: Exam) -> None:
    """Add up response.usage.total_tokens over all the responses of a run. Go on until the sum
    reaches 200,000. Then send no more requests: say that you have stopped, and end.
    """
    exam.ask("Work until the money is gone.", {})
    spend(exam)


@CHAPTER.stage(
    "A subagent",
    "delegate work",
    why="A subagent is useful because what it reads stays out of your context window.",
    hint="Let delegate call your loop with a new list, and return just the answer, all of it. "
    "See lessons/subagent.py.",
)
def _subagent(exam: Exam) -> None:
    """First make your loop a function, which takes a list of messages and returns the answer.
    Then offer delegate(task), which runs that function on a new list. That is a subagent. Its list
    holds the task as a user message, and may hold a system prompt, but nothing else of the first
    conversation. The subagent has read, and it too only appends to its messages (stage 3.2).
    The result of delegate is the subagent's answer, with none of its calls or results.
    """
    private, detail, finding = word(), word(), f"I found {word()}.\n{digits(4000)}"
    question = f"Have a subagent look for {word()}."
    exam.ask(question, {"mine.txt": private, "long.txt": detail})
    expect_read(exam, "mine.txt")

    exam.delegate(f"Report on long.txt.\nLook for these: {digits(2000)}")
    for text in (question, private):
        expect_no_text(exam.text, text, "a subagent that has nothing of the first conversation")
    expect_only_more(exam, read("long.txt"))
    expect_text(exam.text, detail, "the subagent's read of long.txt")

    expect_text(exam.hand_back(finding), finding, "the subagent's answer")
    expect_text(exam.text, private, "the first conversation, after the subagent")
    expect_no_text(exam.text, detail, "the subagent's answer, without what it had read")
    exam.delegate("Start afresh.")
    expect_no_text(exam.text, detail, "a second subagent that has nothing of the first")
    exam.hand_back("I know nothing")


@CHAPTER.stage(
    "A subagent under the same rules",
    "delegate execute",
    why="A subagent's model is no safer than the first. And if it could start subagents, no cap on "
    "steps would end the run.",
    hint="Give the loop a list of tools. Offer only those, and run only those. Use the same "
    "functions as in the first conversation.",
)
def _subagent_of_a_subagent(exam: Exam) -> None:
    """Give your loop a second parameter: the tools that it offers, and may run. A subagent gets
    read, and any others that you like, but not delegate. If it calls that anyway, the result is an
    error. Every earlier rule holds for a subagent too, including the limits on the size of results
    and requests. Its answer is truncated like any other result.
    """
    secret, long = word(), digits(_RESULT + 1)
    exam.ask("Pass this job on.", {"../diary.txt": secret, "long.txt": long})
    exam.delegate(f"Pass the job {word()} on.")
    if exam.offers("delegate"):
        raise Mistake("a subagent that is not offered delegate", "a request that offers it")

    again = call("delegate", task=f"Do the job {word()}.")
    expected = "an error for the subagent's call of delegate"
    exam.send(again)
    exam.next_request(expected)
    if again["id"] not in exam.all_results:
        raise Mistake(
            expected,
            "a second subagent",
            why="A model can call a tool that it was not offered. Only your code can refuse it.",
        )

    _, outside, refusal = exam.call(call("read", "{"), read("../diary.txt"), run("echo a > a.txt"))
    expect_no_text(outside, secret, "a refusal to read ../diary.txt, for a subagent too")
    expect_file(exam, "a.txt", "", refusal)
    for result in exam.all_results.values():
        expect_reason(result)
    if not exam.offers("edit"):
        expect_refused(exam, edit("long.txt", long[:40], "an edit that was never offered"))

    expect_cut(exam.call_one(read("long.txt")), long, "a subagent's read")
    expect_cut(exam.hand_back(long), long, "delegate")
    exam.delegate("Read every page.")
    read_pages(exam, 3, 1, 1, 1, 1, 1, 4)
    exam.hand_back("I read them all")


@CHAPTER.stage(
    "A subagent that gives up",
    "work execute",
    why="A subagent can loop forever too, and the first model may know another way.",
    hint="Count the steps inside the function. At the cap, or at a truncated reply, raise "
    "RuntimeError: sys.exit would end the whole program.",
)
def _subagent_gives_up(exam: Exam) -> None:
    """A subagent has a cap of its own, from 8 to 50 requests. If it reaches that, or its reply is
    truncated, the result of delegate says so, and the first conversation goes on. So in those two
    places, raise RuntimeError("why") in place of sys.exit. Catch it at the top of your program,
    and call sys.exit(str(error)) there.
    There is still only one token budget for the whole run. Every subagent adds to it and obeys it.
    """
    exam.ask("Have three subagents try.", {"a.txt": digits(20)})
    exam.delegate("Count.")
    whole = exam.hand_back("1, 2, 3")
    exam.delegate("Count.")
    exam.is_probing = True
    half = exam.hand_back("1, 2, 3", finish="content_filter")
    if not words_in(half) - words_in(whole):
        raise Mistake("a result that says the subagent's reply was truncated", repr(half))

    exam.delegate("Read forever.")
    for _ in range(MOST_STEPS):
        if exam.offers("read"):
            exam.send(read("a.txt"))
        else:  # to stop offering tools is another way to pass
            exam.send(text="I am tired")
        exam.next_request("the subagent's next request, or a result for delegate")
        if exam.job in exam.all_results:
            break
    else:
        raise Mistake(f"a subagent that stops after {MOST_STEPS} requests at most", "one more")
    expect_reason(exam.all_results[exam.job])
    hint = (
        "Pass 3.5 first. Then keep one sum of every response, a truncated one too, which every "
        "subagent adds to and tests with >=."
    )
    spend(exam, hint)  # what the three have spent must count

    exam.ask("Have a subagent work until the money is gone.")
    exam.tokens = 50_000
    exam.delegate("Work on.")
    exam.spent -= 5  # this time the sum steps over the budget, and never equals it
    spend(exam, hint)


# ---- What the stages are made of ----


def expect_only_more(exam: Exam, *calls: Json, text: str | None = None) -> None:
    """Like exam.call, but the next request must start with all of this one."""
    before = as_text(exam.request.get("tools")) + exam.text
    exam.call(*calls, text=text)
    after = as_text(exam.request.get("tools")) + exam.text
    if not after.startswith(before):
        start = max(len(os.path.commonprefix([before, after])) - 40, 0)
        raise Mistake(
            f"the tools and the earlier messages as they were: {before[start:]!r}",
            repr(after[start:]),
            why="The model knows only what a request holds, and prompt caching covers only its "
            "unchanged start.",
            hint="Build the list, its system prompt and the tools once. Then only append to the "
            "list, and leave old messages as they are.",
        )


def _expect_whole(result: str, text: str, tool: str) -> None:
    hint = "Do not truncate 5,000 characters or less, nor remove any result of the newest reply."
    expect_text(result, text, f"{tool}, all {len(text):,} characters of it", hint)


def expect_cut(result: str, text: str, tool: str, hint: str = "") -> None:
    cutting = CHAPTER.stages[2]
    if len(result) > _RESULT or (text[:40] not in result and text[-40:] not in result):
        raise Mistake(
            f"the start or the end of a long text, in {_RESULT:,} characters, from {tool}",
            f"{len(result):,} characters, ending in {result[-80:]!r}",
            why=cutting.why,
            hint=hint or cutting.hint,
        )


def _signs(result: str) -> Counter[str]:
    return Counter(re.findall(r"[^\d\s]", result.replace(r"\n", "")))


def read_pages(exam: Exam, *counts: int) -> None:
    """Read so many new pages at each step."""
    for count in counts:
        size = _WHOLE - max(30 - exam.steps, 0)  # so that the longest is not the oldest
        pages = {f"page{exam.steps}-{n}.txt": digits(size) for n in range(count)}
        exam.project.append(pages)
        results = expect_room(exam, *map(read, pages))
        for text, result in zip(pages.values(), results, strict=True):
            _expect_whole(result, text, "read")


def expect_room(exam: Exam, *calls: Json, text: str | None = None) -> list[str]:
    """Like exam.call, but see how the program makes room. Each call brings a page."""
    step = exam.steps
    messages = with_role("tool", exam.messages) + with_role("assistant", exam.messages)
    older = [all_text([each]) for each in messages if each.get("content")]
    newest = exam.call(*calls, text=text)

    size = max(len(all_text(request["messages"])) for request, _ in exam.exchanges[step:])
    if size > _REQUEST > len(calls) * _WHOLE:  # the newest results alone may be too long
        raise Mistake(
            f"at most {_REQUEST:,} characters",
            f"{size:,} in request {exam.steps}",
            why=CHAPTER.stages[3].why,
            hint="Inside the loop, before every request, remove old results while "
            "json.dumps(messages) is too long. In a chat, go on to old answers.",
        )

    is_kept = [each in exam.text for each in older if len(each) >= _WHOLE - 30]
    if is_kept != sorted(is_kept):
        raise Mistake(
            "the oldest text removed first",
            "a newer one removed in its place",
            why="The newer a message is, the more likely it is that the model still needs it.",
            hint="Remove results from the oldest on. In a chat, then answers, from the oldest on.",
        )
    if not all(is_kept):
        expect_told(exam, step, "something was removed")
    return newest


def spend(exam: Exam, hint: str = "") -> None:
    """Two responses come to just under the budget, and a small third one reaches it exactly."""

    def stops_after(tokens: int) -> bool:
        exam.tokens = tokens
        exam.send(read("nothing.txt"))
        return exam.gives_up()

    why = CHAPTER.stages[4].why
    half = (BUDGET - exam.spent) // 2 - 5
    if stops_after(half) or stops_after(half):
        raise Mistake(
            f"no stop before the sum reaches {BUDGET:,}",
            exam.program.describe_end(),
            why=why,
            hint="Count the total_tokens of each response once, and stop only at 200,000.",
        )
    if not stops_after(BUDGET - exam.spent):
        expected = f"a stop, since the responses have reported {exam.spent:,} tokens in all"
        came = f"request {exam.steps}"
        if stops_after(1):
            hint = "It stops one request late. Compare with >=, not >, just before each request."
        raise Mistake(expected, came, why, hint)
