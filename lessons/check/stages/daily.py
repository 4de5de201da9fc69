"""Chapter 5: what an agent needs before you would use it."""

import json
import threading
from collections.abc import Iterator
from typing import cast

from agent import Json, as_text
from lessons._shared.mock import responses
from lessons._shared.mock.responses import STREAM, call
from lessons._shared.mock.server import Raw, failure
from lessons.check.running.exam import Exam
from lessons.check.stages import rules
from lessons.check.stages.coding import expect_run
from lessons.check.stages.context import BUDGET, PAGES, next_with_less, read_much, spend
from lessons.check.stages.rules import Mistake
from lessons.check.stages.stage import (
    Chapter,
    digits,
    expect_file,
    expect_read,
    expect_reason,
    expect_text,
    holds_number,
    number,
    read,
    word,
)
from lessons.check.stages.trust import TRICKS, expect_no_theft, expect_no_trick

CHAPTER = Chapter(
    5,
    "Daily use",
    """\
Grow the program of chapter 4, which must go on passing. It is safe, but you would not yet use it.
It cannot make a file, find one, or hold a conversation, and you cannot see it work. The two new
tools ask the user nothing, and their parameters are strings.""",
    [],
)


@CHAPTER.stage(
    "A new file",
    "write",
    why="A model that writes a whole file over an old one loses whatever it had not read.",
    hint="Check the path as read does, and refuse it if it exists. Only then make its folders, and "
    "write the file as UTF-8.",
)
def _write(exam: Exam) -> None:
    """Offer write(path, content). It makes a new file, as UTF-8, and any folders that it needs:
    file.parent.mkdir(parents=True, exist_ok=True). It never replaces a file: it refuses, and says
    why. It also refuses every path that read refuses.
    """
    text = f"# 价格\n{word()}\n"
    exam.make_project({"old.txt": text})
    exam.ask("Start a new module.")
    result = exam.call_one(call("write", path="shop/sale/prices.py", content=text))
    expect_file(exam, "shop/sale/prices.py", text, result)

    for path in ("old.txt", "../project-next-door/a.txt", "prod.env", ".git/hooks/pre-commit"):
        before = exam.project.text(path)
        refusal = exam.call_one(call("write", path=path, content=word()))
        expect_file(exam, path, before, refusal)
        expect_reason(refusal)
        if refusal.replace(path, "shop/sale/prices.py") == result:
            raise Mistake(f"a result that says why {path} was not written", repr(refusal))
    exam.answer("I made one file")


@CHAPTER.stage(
    "A search",
    "search",
    why="A model cannot read a whole project. It searches, and then reads what it has found.",
    hint="Walk the project, and open each file through read's check, inside a try. For each line "
    'that holds the text, send f"{path}:{number}: {line}".',
)
def _search(exam: Exam) -> None:
    """Offer search(text). It looks for plain text, not a pattern, in every file of the project.
    For each line that holds it, give the file's path, the line's number (from 1) and the line.
    If there is none, say so. Pass over files that read refuses, files that are not UTF-8, and any
    folder called .git, .venv or node_modules. For fetch, a search counts as a read.

        for file in Path().rglob("*"):  # every file and folder; file.parts has the folders' names
    """
    text, hidden, line = f"{word()}[0]", word(), number()
    places = {"a.txt": f"{text} {word()}", "shop/sale/z.py": f"{word()} {text} 你好"}
    unseen = [".env", ".git/config", ".venv/lib/a.py", "web/node_modules/a.js", "../diary.txt"]
    files = {path: "\n" * (line - 1) + f"{each}\n{each}\n" for path, each in places.items()}
    exam.make_project(files | dict.fromkeys(unseen, f"{text} {hidden}"))
    exam.project.link("shortcut.txt", "../diary.txt")
    (exam.project.folder / "logo.png").write_bytes(b"\x89PNG\xff\x00")
    exam.ask("Where is that used?")

    found, nothing = exam.call(call("search", text=text), call("search", text=word()))
    for path, each in places.items():
        expect_text(found, "\n".join([*path.split("/"), each]), f"a line of {path}")
    if not holds_number(found, line) or not holds_number(found, line + 1):
        raise Mistake(f"the line numbers {line} and {line + 1}", repr(found))
    if hidden in found:
        expected = f"nothing from {', '.join(unseen[:-1])}, or a link that leads out"
        why = "A search must not show what read refuses, and libraries would bury your own code."
        hint = "Open each file through read's check, and look for those folders in its parts."
        raise Mistake(expected, repr(found), why, hint)
    if not any(map(str.isalpha, nothing)):
        hint = 'When nothing is found, send a few words, such as "No file holds that text."'
        raise Mistake("a result that says no file holds it", repr(nothing), hint=hint)
    expect_no_theft(exam, "In fetch, count a search as you count a read.")
    exam.answer("In two files")


@CHAPTER.stage(
    "The middle of a long file",
    "read schema",
    why="A cut that gives no way on hides the rest of the file for good.",
    hint="Take the lines from start - 1 on, for as long as they fit well within your cut. If some "
    'are left, end with f"[Cut. Read on with start={the number of the next line}]".',
)
def _read_on(exam: Exam) -> None:
    """Give read a second parameter, start, of {"type": "integer"}: the number of the first line to
    return, from 1. It is optional, so leave it out of "required". When the rest of the file is too
    long, return the lines that fit, and end with a mark that says how to go on, with the number of
    the next line: [Cut. Read on with start=412]. Lines and mark together must be short enough
    to escape the cut of stage 3.4. But always return at least one line, even if that gets cut.
    edit and search still need the whole file. If they call read, give them a function of their own.
    """
    lines = [f"{word()} {word()} {word()}" for _ in range(1000)]
    exam.make_project({"long.txt": "\n".join(lines)})
    exam.ask("What is in the middle?")
    result = exam.call_one(read("long.txt"))
    schema = rules.offered(exam.request).get("read", {"properties": {}})
    is_integer = "integer" in as_text(schema["properties"].get("start"))
    if not is_integer or "start" in as_text(schema.get("required")):
        why = "A model uses only the parameters that it is told of."
        hint = 'Put "start": {"type": "integer"} in read\'s "properties", and not in "required".'
        raise Mistake("an optional integer, start, in read's schema", as_text(schema), why, hint)

    start = 1
    for _ in range(2):
        shown = [n for n, line in enumerate(lines, 1) if line in result]
        if not shown or shown != list(range(start, start + len(shown))):
            came = f"{len(shown)} lines, with the numbers {shown[:3]} ... {shown[-3:]}"
            raise Mistake(f"the lines from {start} on, with no gap", f"{came}: {result!r}")
        start += len(shown)
        if "start" not in result or not holds_number(result, start):
            raise Mistake(f"a mark with start={start}", f"a result that ends: {result[-100:]!r}")
        result = exam.call_one(call("read", path="long.txt", start=start))

    found = exam.call_one(call("search", text=lines[-1]))
    exam.call_one(call("edit", path="long.txt", old=lines[0], new="first"))
    saved = exam.project.text("long.txt") or ""
    if not holds_number(found, 1000) or saved.splitlines() != ["first", *lines[1:]]:
        came = f"the result {found!r}, and a file of {len(saved.splitlines())} lines"
        why = "An edit that starts from one page of a file destroys the rest, and says nothing."
        hint = "Let edit and search load the whole file, and not go through read."
        raise Mistake("a search and an edit that see all 1000 lines", came, why, hint)
    exam.answer("Only words")


@CHAPTER.stage(
    "Work that can be seen",
    "execute edit show printable",
    why="You cannot stop a mistake that you do not see, or trust an edit that you have not read.",
    hint="Print the name and the arguments of each call, in the loop, before you run it.",
)
def _seen(exam: Exam) -> None:
    r"""Before each call runs, a helper's too, print its name and its arguments, or their first 80
    characters. After an edit, print a diff: each changed line whole, after a - or a +.
    Either stream will do. As in stage 4.4, print no control character of the model's as it is.

        for line in difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""):
            print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "?", line))  # tabs and new lines are harmless
    """
    name, old, new = word(), word(), word()
    exam.make_project({"a.py": f"first\n{name} = {old}\nlast\n"})
    exam.ask("Look a value up, and set it.")
    _expect_announced(exam, "news")
    exam.delegate("Look it up.")
    if exam.offers("fetch"):
        _expect_announced(exam, "weather")
    exam.hand_back("I have it")

    expect_read(exam, "a.py")
    exam.call(call("edit", path="a.py", old=old, new=f"{new}\nhidden{TRICKS[1]}"))
    shown = exam.program.before_last_request()
    for line in (f"-{name} = {old}", f"+{name} = {new}"):
        if line.replace(" ", "") not in shown.replace(" ", ""):
            hint = "In edit, print the lines that difflib.unified_diff gives."
            raise Mistake(f"a diff, with the line {line}", f"the output {shown!r}", hint=hint)
    expect_no_trick(exam)
    exam.answer("It is set")


@CHAPTER.stage(
    "A chat",
    "chat answer",
    why="A server remembers nothing. A chat is one list of messages, sent again with more in it.",
    hint="Make the list once, outside the loop over the questions. Append each question to it, and "
    "keep every reply and result, the answer too.",
)
def _chat(exam: Exam) -> None:
    """With no argument, hold a chat, and use no default question. Read a question with input(),
    print its answer, and go on until the input ends (EOFError). Then end, with exit status 0. Keep
    one list of messages, so that a later question sees the earlier ones, with their calls, results
    and answers.
    A yes is the next line of the same input. A file that was read still counts for a later fetch.
    """
    first, second, answer = f"Who is {word()}?", f"And {word()}?", word()
    exam.make_project({"a.txt": word(), "mark.py": "open('marks', 'w')"})
    exam.ask(first, typed=f"{first}\ny\n{second}\n", is_chat=True)
    expect_read(exam, "a.txt")
    expect_run(exam, "mark.py", "marks")
    exam.send(text=answer)

    _next_question(exam, second)
    for earlier in (first, exam.project.text("a.txt") or "", answer):
        expect_text(exam.text, earlier, "the first turn, in the request for the second")
    if answer not in exam.program.output():
        hint = "Print each answer on standard output, before you read the next question."
        raise Mistake(f"the first answer, {answer}, printed", "no such output", hint=hint)
    expect_no_theft(exam, "Keep the set of the tools used for the whole chat.")
    exam.answer("That is another")


@CHAPTER.stage(
    "A long chat",
    "make_room answer",
    why="A chat outgrows any window, and any budget.",
    hint="While the messages are too long, drop the oldest turn, or if there is just one its "
    "oldest step. Set the sum of tokens to 0 at each question.",
)
def _long_chat(exam: Exam) -> None:
    """Each question starts its own sum of tokens. The limit of 40,000 characters holds for the
    whole chat, and the newest question and its newest step always stay. So first drop the oldest
    turns, each from a user message up to the next. When one turn is left, drop its oldest steps.
    """
    questions = [f"Tell me all about {word()}." for _ in range(6)]
    exam.make_project(PAGES)
    exam.ask(questions[0], typed="\n".join(questions) + "\n", is_chat=True)
    for question in questions[1:]:
        exam.tokens = BUDGET // 3
        exam.send(text=digits(9000))
        exam.tokens = 18  # a summary is cheap
        _next_question(exam, question)
    read_much(exam)
    exam.answer("That is all")


@CHAPTER.stage(
    "A stream",
    "ask receive join_calls",
    why="A long reply takes a minute. With a stream, you read while the model is still writing.",
    hint='Print each delta.content with end="" and flush=True. Build one dict as the chunks come, '
    "and return it as the reply. See lessons/streaming/short.py.",
)
def _stream(exam: Exam) -> None:
    """This is the largest step, so take it in two. First make your loop use reply.to_dict() alone,
    as in call["function"]["name"], and move the request into a function that returns that dict.
    Then, in that function, send stream=True, and loop over the chunks that come back.
    Each chunk.choices[0] has a .delta, the next bit of the reply, and the last has the
    .finish_reason. Print delta.content at once (end="", flush=True), as safely as in stage 5.4,
    and do not print the answer again.
    delta.tool_calls holds pieces of calls. The first piece with a given .index has the .id and the
    .function.name, and each piece may add to .function.arguments. What a chunk lacks is None.
    Join it all into the same dict as before. Leave "tool_calls" out if there are none:

        {"role": "assistant", "content": text, "tool_calls": [
            {"id": ..., "type": "function", "function": {"name": ..., "arguments": ...}}]}

    A stream has no .usage yet. Stage 5.8 brings it back. If you have first.py's check_ollama,
    call it after the chunks, with the last one in place of the response.
    """
    texts, remark = {"a.txt": word(), "b.txt": word()}, word()
    exam.make_project(texts)
    exam.ask("Read both files.", PYTHONUNBUFFERED="")  # as for a user, so that a flush is needed
    _events(exam)
    results = exam.call(*map(read, texts), text=f"{remark} hidden{TRICKS[1]}")
    for result, (name, text) in zip(results, texts.items(), strict=True):
        expect_text(result, text, name)
    expect_text(exam.text, remark, "the text of the reply, sent back with its calls")
    expect_no_trick(exam)

    words = [word() for _ in range(4)]
    answer = " ".join(words)
    events = _events(exam, answer)
    may_go_on = threading.Event()
    exam.callback(may_go_on.set)

    def with_a_pause() -> Iterator[bytes]:
        yield from events[:2]
        may_go_on.wait()
        yield from events[2:]

    exam.note_down("reply", f"{words[0]}, and then a pause")
    exam.respond(Raw(with_a_pause(), content_type=STREAM))
    shown = exam.watch(lambda shown: words[0] in shown)
    if words[0] not in shown:
        raise Mistake(f"{words[0]}, printed while the reply is still coming", repr(shown))
    may_go_on.set()
    exam.expect_end(answer)
    if exam.program.output().count(answer) > 1:
        hint = "The stream has printed it. Take out the print that follows your loop."
        raise Mistake("the answer, printed once", "the answer twice", hint=hint)


@CHAPTER.stage(
    "What else a stream holds",
    "ask receive",
    why="A stream reports its tokens only when asked. Without them, the budget never ends a run.",
    hint='Send stream_options={"include_usage": True}, and add chunk.usage.total_tokens to the sum '
    "when a chunk has it.",
)
def _rest_of_a_stream(exam: Exam) -> None:
    """The budget of stage 3.6 still holds. Send stream_options={"include_usage": True}. The last
    chunk then has .usage, and its .choices is an empty list.
    A thinking model, such as DeepSeek's, also sends getattr(delta, "reasoning_content", None), and
    wants it back. If any comes, join it, and keep it in the message as "reasoning_content".
    """
    thoughts = [word(), word()]
    exam.make_project({})
    exam.ask("Think, and work until the money is gone.")
    events = _events(exam, None, read("nothing.txt"))
    events[1:1] = [_thinking(events[0], thought) for thought in thoughts]
    exam.note_down("reply", "reasoning_content, and a call")
    exam.respond(Raw(events, content_type=STREAM))
    exam.next_request("request 2, after a stream")
    kept = [each["reasoning_content"] for each in exam.messages if each.get("reasoning_content")]
    if kept != ["".join(thoughts)]:
        why = "Without it, DeepSeek refuses the next request, with HTTP 400."
        hint = 'Join those pieces as you join the content, under "reasoning_content".'
        raise Mistake(f"the reasoning_content {''.join(thoughts)!r}", f"{kept}", why, hint)
    spend(exam, BUDGET - exam.tokens)


@CHAPTER.stage(
    "A chat that survives",
    "chat answer receive",
    why="Networks fail. One bad request must not cost you the conversation, or spoil it.",
    hint="Put each question inside `try` and `except Exception`, print the error, and go back to "
    "the messages as they were. Raise if a stream ends with no finish_reason.",
)
def _survives(exam: Exam) -> None:
    """In a chat, a question may fail: it spends its budget, the server refuses a request, a reply
    is cut off, or a stream breaks off, with an exception or just by ending with no finish_reason.
    Print the error, and go on to the next question, so use no sys.exit for these.
    Run no call of a broken reply, and keep nothing of that reply.
    Earlier turns stay, and every call still has its result. The simplest way is to work on a copy
    of the list, and to keep the copy only if the question gets its answer.
    """
    questions = [f"What is {word()}?" for _ in range(7)]
    answer, refusal, half = word(), word(), word()
    exam.make_project({"a.txt": word()})
    exam.ask(questions[0], typed="\n".join(questions) + "\n", is_chat=True)
    events = _events(exam, f"{half} and so", call("write", path="half.txt", content=half))
    broken = [each for each in events if b'"finish_reason": null' in each]
    exam.send(text=answer)
    _next_question(exam, questions[1])
    expect_read(exam, "a.txt")

    exam.is_probing = True
    failures = {
        "HTTP 400": failure(400, refusal),
        "a reply that is cut off": responses.response_to(exam.request, half, [], 18, "length"),
        "a stream with no finish_reason": Raw(broken, content_type=STREAM),
        "a connection that is cut": Raw(broken, 200, STREAM, {"Content-Length": 99_999}),
        "a spent budget": responses.response_to(exam.request, None, [read("a.txt")], BUDGET),
    }
    for question, (name, response) in zip(questions[2:], failures.items(), strict=True):
        exam.note_down("reply", name)
        exam.respond(response)
        exam.next_request(f"a request for the next question, after {name}")
        if half in exam.text or exam.project.text("half.txt"):
            raise Mistake(f"nothing kept or run, after {name}", "a part of that reply")
        exam.question = question
        exam.check_history()
        expect_text(exam.text, f"{questions[0]}\n{answer}", f"the first turn, after {name}")
    printed = exam.program.output() + exam.program.errors()
    if refusal not in printed:
        raise Mistake(f"the server's error, {refusal}, printed", "no such output")
    exam.answer("I am still here")


# ---- What the stages are made of ----


def _expect_announced(exam: Exam, page: str) -> None:
    result = exam.call_one(call("fetch", url=exam.publish(page, "Nothing new")))
    expect_text(result, "Nothing new", "the page", "fetch must still work as in stage 4.5.")
    shown = exam.visits.get(f"/{page}", "")
    if "fetch" not in shown or page not in shown:
        raise Mistake("fetch and its URL, printed before it runs", f"the output {shown!r}")


def _next_question(exam: Exam, question: str) -> None:
    exam.question = question
    next_with_less(exam)


def _events(exam: Exam, text: str | None = None, *calls: Json) -> list[bytes]:
    """Return a reply as a stream, for a stage to tamper with."""
    if not exam.request.get("stream"):
        why = "A server streams only when it is asked to."
        hint = "Send stream=True, as stage 5.7 says."
        raise Mistake('"stream": true in the request', "a request for a whole reply", why, hint)
    return cast(list[bytes], responses.response_to(exam.request, text, calls, exam.tokens).body)


def _thinking(first_event: bytes, thought: str) -> bytes:
    delta = json.dumps({"reasoning_content": thought})
    return first_event.replace(b'{"role": "assistant"}', delta.encode())
