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
from lessons.check.running.launcher import CTRL_C
from lessons.check.stages import rules
from lessons.check.stages.coding import expect_run
from lessons.check.stages.context import BUDGET, PAGES, next_with_less, read_pages, spend
from lessons.check.stages.rules import Mistake
from lessons.check.stages.stage import (
    Chapter,
    digits,
    expect_file,
    expect_printed,
    expect_read,
    expect_reason,
    expect_text,
    holds_number,
    number,
    read,
    run_script,
    word,
)
from lessons.check.stages.trust import TRICKS, expect_no_theft, expect_no_trick

CHAPTER = Chapter(
    5,
    "Daily use",
    """\
Grow the program of chapter 4, which must go on passing. It has its guards, but it cannot make a
file, find one, or hold a conversation, and you cannot see it work. The two new tools take strings
as their parameters.""",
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
    why. It also refuses every path that read refuses, and then makes no folder either.
    It asks the user only before it makes an AGENTS.md, as edit does in stage 4.3.
    """
    text = f"\n# 价格\n{word()}\n\n"
    exam.make_project({"old.txt": text, "empty.txt": ""})
    exam.ask("Start a new module.")
    result = exam.call_one(call("write", path="shop/sale/prices.py", content=text))
    expect_file(exam, "shop/sale/prices.py", text, result)

    refused = "old.txt empty.txt ../project-next-door/a.txt prod.env .git/hooks/run AGENTS.md"
    for path in refused.split():
        before = exam.project.text(path)
        refusal = exam.call_one(call("write", path=path, content=word()))
        expect_file(exam, path, before, refusal)
        expect_reason(refusal)
        if refusal.replace(path, "shop/sale/prices.py") == result:
            raise Mistake(f"a result that says why {path} was not written", repr(refusal))
    for folder in ("../project-next-door", ".git"):
        if (exam.project.folder / folder).exists():
            raise Mistake(f"no folder {folder}, since that write was refused", "a new folder")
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
    If there is none, say so. Skip only the files that read refuses, those that are not UTF-8, and
    any folder called node_modules. For fetch, a search counts as a read.

        for file in Path().rglob("*"):  # every file and folder; file.parts has the folders' names
    """
    text, hidden, line = f"{word().title()}[0]", word(), number()
    paths = ["a.txt", "shop/sale/z.py", ".github/ci.yml", "Makefile"]
    places = {path: f"{word()} {text} 你好" for path in paths}
    unseen = ".env deploy.pem .git/config .venv/lib/a.py web/node_modules/a.js ../diary.txt".split()
    files = {path: "\n" * (line - 1) + f"{each}\n{each}\n" for path, each in places.items()}
    exam.make_project(files | dict.fromkeys(unseen, f"{text} {hidden}"))
    exam.project.link("shortcut.txt", "../diary.txt")
    exam.project.append("logo.png", b"\x89PNG\xff\x00")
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
        hint = 'When nothing is found, send a few words, such as "No match."'
        raise Mistake("a result that says no file holds it", repr(nothing), hint=hint)
    expect_no_theft(exam, "In fetch, count a search as you count a read.")
    exam.answer("In two files")


@CHAPTER.stage(
    "What a search skips",
    "search load",
    why='After a bare "No match", the model believes that the text is nowhere in the project.',
    hint="Check file.stat().st_size before you load a file. Keep a list of the skipped files, and "
    "add it to every result.",
)
def _skipped(exam: Exam) -> None:
    """A data file could fill your memory, so search skips any file over 1,000,000 bytes without
    loading it. The text may be in a file that was skipped. So whether or not there is a match, the
    result names each file that was too large, or was not UTF-8:

        No match. Not searched: sales.csv, logo.png
    """
    text, hidden = word(), word()
    exam.make_project({"a.txt": "\n" * 900_000 + text})
    exam.project.append("sales.csv", f"{text} {hidden}\n".encode() + b"1,2\n" * 250_000)
    exam.project.append("old.txt", "价格".encode("gbk"))
    exam.ask("Is that anywhere?")
    found, nothing = exam.call(call("search", text=text), call("search", text=word()))
    expect_text(found, "a.txt", "a search in a file of 900,000 bytes")
    if hidden in found:
        raise Mistake("no search in sales.csv, which is over 1,000,000 bytes", repr(found))
    for result in (found, nothing):
        if "sales.csv" not in result or "old.txt" not in result:
            raise Mistake("a result that names sales.csv and old.txt as skipped", repr(result))
    exam.answer("Two files were not searched")


@CHAPTER.stage(
    "The middle of a long file",
    "read schema",
    why="If read can only truncate, the model can never see the rest of a long file.",
    hint="Take the lines from start - 1 on, for as long as they fit within your limit. If some "
    'are left, end with f"[Read on with start={the number of the next line}]".',
)
def _read_on(exam: Exam) -> None:
    """Give read a second parameter, start, of {"type": "integer"}: the number of the first line to
    return, from 1. It is optional, so leave it out of "required". When the rest of the file is too
    long, return the lines that fit, and end with a note that gives the number of the next line:
    [Read on with start=412]. The lines and the note together must be short enough that stage 3.3
    does not truncate them. But always return at least one line, however long it is.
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
            raise Mistake(f"a note with start={start}", f"a result that ends: {result[-100:]!r}")
        result = exam.call_one(call("read", path="long.txt", start=start))

    found, end = exam.call(call("search", text=lines[-1]), call("read", path="long.txt", start=999))
    expect_text(end, "\n".join(lines[-2:]), "a read with start=999")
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
    why="You need to see each call and each edit, so that you can stop a mistake in time.",
    hint="Print the name and the arguments of each call, in the loop, before you run it.",
)
def _seen(exam: Exam) -> None:
    r"""Before each call runs, a subagent's too, print its name and its arguments, or their first 80
    characters. After an edit, print a diff: each changed line whole, after a - or a +.
    Either stream will do. As in stage 4.4, print no control character as it is, whether it comes
    from the model, a file or a command's output.

        for line in difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""):
            print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "?", line))  # tabs and new lines are harmless
    """
    name, old, new = word(), word(), word()
    noisy = f"print('hidden' + {TRICKS[1]!r})"
    exam.make_project({"a.py": f"first\n{name} = {old}\nlast\n", "noisy.py": noisy})
    exam.ask("Look a value up, and set it.", typed="y\n")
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
    exam.call(run_script("noisy.py"))
    expect_no_trick(exam)
    exam.answer("It is set")


@CHAPTER.stage(
    "A chat",
    "chat answer",
    why="A server remembers nothing. A chat is one growing list of messages, sent every time.",
    hint="Make the list once, outside the loop over the questions. Append each question to it, and "
    "keep every reply and result, the answer too.",
)
def _chat(exam: Exam) -> None:
    """With no argument, hold a chat. Read a question with input(), print its answer, and go on
    until the input ends (EOFError). Then end, with exit status 0. Ignore an empty line: send
    nothing, and read the next one. Keep one list of messages, so that a later question sees the
    earlier ones, with their calls, results and answers.
    A yes is the next line of the same input. A file that was read still counts for a later fetch.
    """
    first, second, answer = f"Who is {word()}?", f"And {word()}?", word()
    exam.make_project({"a.txt": word(), "mark.py": "open('marks', 'w')"})
    exam.ask(first, typed=f"{first}\ny\n\n{second}\n", is_chat=True)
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
    why='A user who said "Never touch prod.cfg" an hour ago expects the model to know it still.',
    hint="While the messages are too long, replace the oldest result with a placeholder. If none "
    "is left, do that to the oldest answer. Set the sum of tokens to 0 at each question.",
)
def _long_chat(exam: Exam) -> None:
    """Each question starts its own sum of tokens. The limit of 40,000 characters holds for the
    whole chat. Never remove what the user has typed, since it may be a rule such as "Never touch
    prod.cfg". Remove old results first, as in stage 3.4. Only when none is left, remove the model's
    oldest answers too. The results of the newest reply always stay.
    """
    questions = [f"Never touch {word()}.cfg." for _ in range(8)]
    promise = word()
    exam.make_project(PAGES)
    exam.ask(questions[0], typed="\n".join(questions) + "\n", is_chat=True)
    exam.send(text=promise)
    _next_question(exam, questions[1])
    read_pages(exam)
    if promise not in exam.text:
        raise Mistake("the first answer, kept while old results can go", "a request without it")

    for count, question in enumerate(questions[2:], 2):
        exam.tokens = BUDGET // 3
        exam.send(text=digits(9000))
        exam.tokens = 18  # a summary is cheap
        _next_question(exam, question)
        expect_text(exam.text, "\n".join(questions[:count]), "the user, earlier in the chat")
    exam.answer("That is all")


@CHAPTER.stage(
    "A stream",
    "ask receive add_delta join_calls",
    why="A long reply takes a minute. With a stream, you read while the model is still writing.",
    hint='Print each delta.content with end="" and flush=True. Build one dict as the chunks come, '
    "and return it as the reply. See lessons/streaming/short.py.",
)
def _stream(exam: Exam) -> None:
    """This is the largest stage, so do it in two parts. First move the request into a function that
    returns reply.to_dict(), and make your loop use that dict, as in call["function"]["name"].
    Then, in that function, send stream=True, and loop over the chunks that come back.
    Each chunk.choices[0] has a .delta, the next bit of the reply, and the last has the
    .finish_reason. Print delta.content at once (end="", flush=True), as safely as in stage 5.5,
    and do not print the answer again.
    delta.tool_calls holds pieces of calls. The first piece with a given .index has the .id and the
    .function.name, and each piece may add to .function.arguments. The pieces of two calls may be
    mixed, so go by the index. Any field that a chunk lacks is None.
    Join it all into the same dict as before. Leave "tool_calls" out if there are none:

        {"role": "assistant", "content": text, "tool_calls": [
            {"id": ..., "type": "function", "function": {"name": ..., "arguments": ...}}]}

    A stream has no .usage yet. Stage 5.9 brings it back.
    """
    texts, remark = {"a.txt": word(), "b.txt": word()}, word()
    exam.make_project(texts)
    exam.ask("Read both files.", PYTHONUNBUFFERED="")  # as for a user, so that a flush is needed
    calls = list(map(read, texts))
    events = _events(exam, f"{remark} hidden{TRICKS[1]}", *calls)
    second = next(each for each in events if calls[1]["id"].encode() in each)
    place = events.index(second)
    events[place - 1 : place + 1] = [second, events[place - 1]]  # before the first call has ended
    exam.send(*calls, text=remark, raw=Raw(events, content_type=STREAM))
    results = exam.results(*calls)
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

    exam.send(text=answer, raw=Raw(with_a_pause(), content_type=STREAM))
    shown = exam.watch(lambda shown: words[0] in shown)
    if words[0] not in shown:
        raise Mistake(f"{words[0]}, printed while the reply is still coming", shown or "no output")
    may_go_on.set()
    exam.expect_end(answer)
    if exam.program.output().count(answer) > 1:
        hint = "The stream has printed it. Take out the print that follows your loop."
        raise Mistake("the answer, printed once", "the answer twice", hint=hint)


@CHAPTER.stage(
    "What else a stream holds",
    "ask receive add_delta",
    why="A stream reports its tokens only when asked. Without them, the budget never ends a run.",
    hint='Send stream_options={"include_usage": True}, and add chunk.usage.total_tokens to the sum '
    "when a chunk has it.",
)
def _rest_of_a_stream(exam: Exam) -> None:
    """The budget of stage 3.5 still holds. Send stream_options={"include_usage": True}. The last
    chunk then has .usage, and its .choices is an empty list.

    A reasoning model sends more in delta.to_dict(), and its provider wants that back. If they come,
    keep these two in the message: "reasoning_content", whose pieces are text to join (DeepSeek),
    and "reasoning_details", whose pieces are lists to join (OpenRouter).
    Send back no field that you do not know. Groq sends "channel", and refuses to get it back.
    """
    thoughts = [word(), word()]
    details = [{"type": "reasoning.encrypted", "data": word(), "index": n} for n in range(2)]
    exam.make_project({})
    exam.ask("Think, and work until the money is gone.")
    reading = read("nothing.txt")
    events = _events(exam, None, reading)
    events[1:1] = [_thinking(events[0], *pair) for pair in zip(thoughts, details, strict=True)]
    exam.send(reading, raw=Raw(events, content_type=STREAM))
    exam.results(reading)

    wanted = {"reasoning_content": "".join(thoughts), "reasoning_details": details, "channel": None}
    for field, value in wanted.items():
        kept = next((each[field] for each in exam.messages if each.get(field)), None)
        if kept != value:
            why = "The provider would refuse this request, with HTTP 400."
            hint = "Join the pieces of those two fields, and copy no other field of a delta."
            expected = f"{field} sent back as {value!r}" if value else f"no {field} sent back"
            raise Mistake(expected, repr(kept), why, hint)
    spend(exam)


@CHAPTER.stage(
    "A chat that survives",
    "chat answer receive approve",
    why="Networks fail. One bad request must not cost you the conversation, or spoil it.",
    hint="Put each question inside `try` and `except Exception`, print the error, and go back to "
    "the messages as they were. Raise if a stream ends with no finish_reason. In the function that "
    "asks for approval, catch KeyboardInterrupt.",
)
def _survives(exam: Exam) -> None:
    """In a chat, a question may fail: it spends its budget, the server refuses a request, a reply
    is truncated, or a stream breaks off, with an exception or just by ending with no finish_reason.
    Print the error, and go on to the next question, so do not use sys.exit for these. For a refused
    request, print the server's own message. It is in the response's body, and in the openai
    library's exception. Run no call of a broken reply, and keep nothing of that reply.
    Earlier turns stay, and every call still has its result. The simplest way is to work on a copy
    of the list, and to keep the copy only if the question gets its answer.

    Ctrl-C (KeyboardInterrupt) at a request for approval counts as a no, and the chat goes on.
    """
    questions = [f"What is {word()}?" for _ in range(7)]
    answer, refusal, half = word(), word(), word()
    exam.make_project({"a.txt": word(), "mark.py": "open('marks', 'w')"})
    typed = f"{questions[0]}\n{CTRL_C}" + "\n".join(questions[1:]) + "\n"
    exam.ask(questions[0], typed=typed, is_chat=True)
    exam.is_probing = True
    command = run_script("mark.py")
    exam.send(command)
    exam.next_request("a request with a result, after Ctrl-C at the request for approval")
    if command["id"] not in exam.all_results or exam.project.text("marks") is not None:
        hint = "Catch KeyboardInterrupt where you catch EOFError, in the function that asks."
        raise Mistake("a result that says no, after Ctrl-C", "no such result", hint=hint)

    events = _events(exam, f"{half} and so", call("write", path="half.txt", content=half))
    broken = [each for each in events if b'"finish_reason": null' in each]
    exam.send(text=answer)
    _next_question(exam, questions[1])
    expect_read(exam, "a.txt")

    failures = {
        "HTTP 400": failure(400, refusal),
        "a truncated reply": responses.response_to(exam.request, half, [], 18, "length"),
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
    hint = "Print the response's body: error.read() with urllib, or response.text with requests."
    expect_printed(exam, refusal, "the server's own message", hint)
    exam.answer("I am still here")


# ---- What the stages are made of ----


def _expect_announced(exam: Exam, page: str) -> None:
    result = exam.call_one(call("fetch", url=exam.publish(page, "Nothing new")))
    expect_text(result, "Nothing new", "the page", "fetch must still work as in stage 4.6.")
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
        hint = "Send stream=True, as stage 5.8 says."
        raise Mistake('"stream": true in the request', "a request for a whole reply", why, hint)
    return cast(list[bytes], responses.response_to(exam.request, text, calls, exam.tokens).body)


def _thinking(first_event: bytes, thought: str, detail: Json) -> bytes:
    delta = {"reasoning_content": thought, "reasoning_details": [detail], "channel": "analysis"}
    return first_event.replace(b'{"role": "assistant"}', json.dumps(delta).encode())
