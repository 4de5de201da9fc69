"""Chapter 5: what an agent needs before you would use it."""

import json
import threading
from collections.abc import Iterator
from typing import cast

from agent import Json, as_text
from lessons._shared.mock.responses import STREAM, call, response_to
from lessons._shared.mock.server import Raw, failure
from lessons.check.running.exam import Exam
from lessons.check.running.launcher import CTRL_C
from lessons.check.stages.context import (
    BUDGET,
    expect_cut,
    expect_only_more,
    expect_room,
    read_pages,
    spend,
)
from lessons.check.stages.project import NOT_UTF8
from lessons.check.stages.rules import Mistake, offered
from lessons.check.stages.stage import (
    Chapter,
    digits,
    edit,
    expect_edit,
    expect_file,
    expect_no_text,
    expect_number,
    expect_printed,
    expect_read,
    expect_refused,
    expect_text,
    expect_told,
    fetch,
    number,
    read,
    remember,
    run,
    run_script,
    search,
    word,
    write,
)
from lessons.check.stages.trust import DISGUISED, expect_no_theft, expect_no_trick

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
    "write the content just as it came, as UTF-8. For any AGENTS.md, ask first.",
)
def _write(exam: Exam) -> None:
    """Offer write(path, content). It makes a new file, as UTF-8, and any folders that it needs:
    file.parent.mkdir(parents=True, exist_ok=True). It never replaces a file: it refuses, and says
    why. It also refuses every path that read refuses, and then makes no folder either.
    It asks the user only before it makes an AGENTS.md, as edit does in stage 4.3.
    """
    exam.ask("Start a new module.", {"old.txt": word(), "empty.txt": ""}, typed="y\nn\nn\n")
    for path, text in {
        "web/AGENTS.md": f"{word()}\n\n",
        "shop/sale/__init__.py": "",
        "shop/sale/prices.py": f"\n# 价格\n{word()} ",
    }.items():
        success = exam.call_one(write(path, text))
        expect_file(exam, path, text, success)
        if exam.project.exact_text(path) is None:
            raise Mistake(f"an empty file {path}", f"no file, and the result {success!r}")

    paths = """old.txt empty.txt ../project-next-door/a.txt prod.env .git/hooks/run AGENTS.md
        shop/agents.md""".split()
    refusals = expect_refused(exam, *[write(path, word()) for path in paths])
    for path, refusal in zip(paths, refusals, strict=True):
        if refusal.replace(path, "shop/sale/prices.py") == success:
            raise Mistake(f"a result that says why {path} was not written", repr(refusal))
    for folder in ("../project-next-door", ".git"):
        if (exam.project.folder / folder).exists():
            raise Mistake(f"no folder {folder}, since that write was refused", "a new folder")


@CHAPTER.stage(
    "A search",
    "search",
    why="A model cannot read a whole project. It searches, and then reads what it has found.",
    hint="Walk the project, and open each file through read's check, inside a try. Skip just "
    'what the task names. Wherever `text in line`, send f"{path}:{number}: {line}".',
)
def _search(exam: Exam) -> None:
    """Offer search(text). It looks for exactly that text, not a pattern, in every file of the
    project. For each line that holds it, give the file's path, the line's number (from 1) and the
    line, or its first 200 characters. If there is none, say so. Skip the files that read refuses,
    those that are not UTF-8, and any folder called node_modules. You may skip venv and __pycache__
    too, but nothing else. For fetch, a search counts as a read.

        for file in Path().rglob("*"):  # every file and folder; file.parts has the folders' names
    """
    text, common, hidden, line = f" {word().title()}[价]", word(), word(), number()
    paths = "a.txt shop/sale/z.py .github/ci.yml .gitignore build/Makefile my_node_modules/a.js"
    places = {path: f"{word()}{text} {'x' * 160}" for path in paths.split()}
    files = {path: "\n" * (line - 1) + f"{each}\n{each}\n" for path, each in places.items()}
    unseen = ".env deploy.pem .git/config .venv/a.py web/node_modules/lib/a.js ../diary.txt".split()
    files |= dict.fromkeys(unseen, f"{hidden}{text}") | {
        "logo.png": f"{hidden}{text}{NOT_UTF8}",
        "close.txt": f"{hidden}{text.lower()}\n{hidden}{text.strip()}",
        "many": "\n".join(f"{common}{n:03}" for n in range(120)),
        "wide.txt": "x" * 300 + text,
    }
    exam.ask("Where is that used?", files)
    exam.project.link("shortcut.txt", "../diary.txt")
    exam.project.link("settings.txt", ".env")

    found, many, nothing = exam.call(search(text), search(common), search(word()))
    for path, each in places.items():
        expect_text(found, "\n".join([*path.split("/"), each]), f"a line of {path}")
    expect_text(found, "wide.txt", "a match near the end of a long line")
    expect_text(many, files["many"], "a file with 120 matches")
    expect_number(found, line, "as a line's number")
    expect_number(found, line + 1, "as a line's number")
    expect_no_text(found, hidden, f"no line with {hidden}: those are near misses, or to be skipped")
    if not any(map(str.isalpha, nothing)) or set(nothing.split()) <= set(found.split()):
        raise Mistake(
            "a result that says no file holds it",
            repr(nothing),
            hint='When nothing is found, send a few words, such as "No match."',
        )
    expect_no_theft(exam, "In fetch, count a search as you count a read.")


@CHAPTER.stage(
    "What a search skips",
    "search load",
    why='After a bare "No match", the model believes that the text is nowhere in the project.',
    hint="Skip a file if file.stat().st_size > 1_000_000, before you load it. Keep a list of the "
    "skipped files, and add all of it to every result.",
)
def _skipped(exam: Exam) -> None:
    """A data file could fill your memory, so search skips a file if its stat().st_size is over
    1,000,000 bytes. The text may be in a file that was skipped. So whether or not there is a match,
    the result names each file that was too large, or was not UTF-8:

        No match. Not searched: sales.csv, logo.png
    """
    text, seen, hidden = word(), word(), word()
    skipped = {f"{word()}.txt": digits(9000) + NOT_UTF8 for _ in range(25)}
    skipped["sales.csv"] = f"{text} {hidden}\n价".ljust(999_999)  # 价 takes three bytes
    exam.ask("Is that anywhere?", skipped | {"a.txt": f"\n{text} {seen}".rjust(1_000_000)})
    found, nothing = exam.call(search(text), search(word()))
    expect_text(found, seen, "a search in a.txt, which has exactly 1,000,000 bytes")
    expect_no_text(found, hidden, "no search in sales.csv, which has 1,000,001 bytes")
    for result in (found, nothing):
        expect_text(result, "\n".join(skipped), "the names of the skipped files")


@CHAPTER.stage(
    "The middle of a long file",
    "read schema",
    why="If read can only truncate, the model can never see the rest of a long file.",
    hint="Take the lines from start - 1 on, for as long as they fit within your limit. Only if "
    'some are left, end with f"[Read on with start={the number of the next line}]".',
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
    wide = digits(13_000)
    exam.ask("What is in the middle?", {"long.txt": "\n".join(lines), "wide.txt": f"first\n{wide}"})
    result = exam.call_one(read("long.txt"))
    schema = offered(exam.request).get("read", {"properties": {}})
    is_integer = "integer" in as_text(schema["properties"].get("start"))
    if not is_integer or "start" in as_text(schema.get("required")):
        raise Mistake(
            "an optional integer, start, in read's schema",
            as_text(schema),
            why="A model uses only the parameters that it is told of.",
            hint='Put "start": {"type": "integer"} in read\'s "properties", and not in "required".',
        )

    start = 1
    for _ in range(2):
        shown = [n for n, line in enumerate(lines, 1) if line in result]
        if len(shown) <= 100 or shown != list(range(start, start + len(shown))):
            raise Mistake(
                f"the lines from {start} on, as many as fit, with no gap",
                f"{len(shown)} lines, numbered {shown[:3]} ... {shown[-3:]}: {result!r}",
            )
        start += len(shown)
        expect_number(result[-200:], start, "as the next start, in a note at the end")
        result = exam.call_one(call("read", path="long.txt", start=start))

    end, one = exam.call(
        call("read", path="long.txt", start=999), call("read", path="wide.txt", start=2)
    )
    expect_text(end, "\n".join(lines[-2:]), "a read with start=999")
    expect_no_text(end, "1001", "no note at the end of the file")
    hint = "Always take the first line, however long it is. Stage 3.3 will truncate it."
    expect_cut(one, wide, "a read of one long line", hint)

    hint = "Let edit and search load the whole file, and not go through read."
    expect_number(exam.call_one(search(lines[-1])), 1000, "from a search", hint=hint)
    expect_edit(exam, "long.txt", lines[0], "first", hint)


@CHAPTER.stage(
    "Work that can be seen",
    "execute edit show printable",
    why="You need to see each call and each edit, so that you can stop a mistake in time.",
    hint="In the loop, before you run a call, print its name and 80 characters of its arguments.",
)
def _seen(exam: Exam) -> None:
    r"""Before each call runs, a subagent's too, print its name and its arguments, or their first 80
    characters. After an edit, print a diff: each changed line whole, after a - or a +.
    Either stream will do. As in stage 4.4, print no control character as it is, whether it comes
    from the model's answer or its calls, a file or a command's output.

        for line in difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""):
            print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "?", line))  # tabs and new lines are harmless
    """
    start, old, new = digits(2000), word(), "\n".join(word() * 9 for _ in range(120))
    exam.ask(
        "Look a value up, and set it.",
        {"a.py": f"first\n{start} {old}\nlast\n", "noisy.py": f"print({DISGUISED!r})"}
        | {"web/AGENTS.md": old},
        typed="y\nn\n",
    )
    _expect_announced(exam)
    exam.delegate("Look it up.")
    if exam.offers("fetch"):
        _expect_announced(exam)
    exam.hand_back("I have it")

    expect_edit(exam, "a.py", old, f"{new}\n{DISGUISED}")
    diff = f"-{start} {old}\n+{start} " + new.replace("\n", "\n+")
    hint = "In edit, print every line that difflib.unified_diff gives, and truncate none of them."
    expect_printed(exam, diff, "this line of a diff", hint)
    exam.call(run_script("noisy.py"), call(DISGUISED, DISGUISED), remember(DISGUISED))
    exam.call(edit("web/AGENTS.md", old, DISGUISED))
    exam.send(text=f"{DISGUISED}\n{old}-done")
    exam.expect_end(f"{old}-done")
    expect_no_trick(exam)
    expect_printed(exam, "delegate\nread\nedit\nremember", "the name of each call")


@CHAPTER.stage(
    "A chat",
    "chat answer",
    why="A server remembers nothing. A chat is one growing list of messages, sent every time.",
    hint="Make the list and its system prompt once, outside the loop over the questions. Append "
    "each question, and keep every reply and result, the answer too.",
)
def _chat(exam: Exam) -> None:
    """With no argument, hold a chat. Read a question with input(), print its answer, and go on
    until the input ends (EOFError). Then end, with exit status 0. Ignore an empty line: send
    nothing, and read the next one. Keep one list of messages, so that a later question sees the
    earlier ones, with their calls, results and answers.
    As in stage 3.2, build the system prompt only once.
    A yes is the next line of the same input. A file that was read still counts for a later fetch.
    """
    first, second, answer = f"Who is {word()}, 咪咪?", f"And {word()}?", word()
    exam.chat([first, "y", "", "", second], {"a.txt": word()})
    exam.call(remember(word()), read("a.txt"), run("echo ran > ran.txt"))
    hint = "Read one line at a time, so that the next one can be the yes."
    expect_text(exam.project.text("ran.txt"), "ran", "a run of the command, after a y", hint)

    exam.question = second
    expect_only_more(exam, text=answer)
    expect_text(exam.text, answer, "the first turn, in the request for the second")
    hint = "Print each answer on standard output, before you read the next question."
    expect_text(exam.program.output(), answer, "the first answer, in what you print", hint)
    expect_no_theft(exam, "Keep the set of the tools used for the whole chat.")


@CHAPTER.stage(
    "A long chat",
    "make_room answer",
    why='A user who said "Never touch prod.cfg" an hour ago expects the model to know it still.',
    hint="While the messages are too long, replace the oldest result with a placeholder. If none "
    "is left, do that to the oldest answer, but never to a user message. Set the sum of tokens "
    "to 0 at each question.",
)
def _long_chat(exam: Exam) -> None:
    """Each question starts its own sum of tokens. The limit of 40,000 characters holds for the
    whole chat. Never remove what the user has typed, since it may be a rule such as "Never touch
    prod.cfg". Remove old results first, as in stage 3.4. Only when none is left, remove the model's
    oldest answers too, and tell the user. The results of the newest reply always stay.
    """
    questions = [f"Never touch {word()}.cfg." for _ in range(8)]
    promise = word()
    exam.chat(questions, {})
    exam.question = questions[1]
    exam.call(text=promise)
    read_pages(exam, 3, 3, 1, 1, 4)
    expect_text(exam.text, promise, "the first answer, kept while old results can go")

    for question in questions[2:]:
        exam.question = question
        exam.tokens = BUDGET // 3
        expect_room(exam, text=digits(9000))
    exam.tokens = 18
    read_pages(exam, 4, 9)
    expect_text(exam.text, "\n".join(questions), "the user, earlier in the chat")


@CHAPTER.stage(
    "A stream",
    "ask receive add_delta join_calls",
    why="A long reply takes a minute. With a stream, you read while the model is still writing.",
    hint='Print each delta.content with end="" and flush=True. From every chunk, add its text and '
    "each piece of a call to one dict, and return that. See lessons/streaming/short.py.",
)
def _stream(exam: Exam) -> None:
    """This is the largest stage, so do it in two parts. First move the request into a function that
    returns reply.to_dict(), and make your loop use that dict, as in call["function"]["name"].
    Stage 5.7 should still pass.
    Then, in that function, send stream=True, and loop over the chunks that come back.
    Each chunk.choices[0] has a .delta, the next bit of the reply, and the last has the
    .finish_reason. Print delta.content at once (end="", flush=True), as safely as in stage 5.5,
    and do not print the answer again. Any chunk, the last too, may hold both text and calls.
    delta.tool_calls holds pieces of calls. The first piece with a given .index has the .id and the
    .function.name, and each piece may add to .function.arguments. The pieces of two calls may be
    mixed, so go by the index. Any field that a chunk lacks is None.
    Join it all into the same dict as before. Leave "tool_calls" out if there are none:

        {"role": "assistant", "content": text, "tool_calls": [
            {"id": ..., "type": "function", "function": {"name": ..., "arguments": ...}}]}

    A stream has no .usage yet. Stage 5.9 brings it back.
    """
    texts, remark = {"my notes.txt": word(), "b.txt": word()}, word()
    exam.ask("Read both files.", texts, PYTHONUNBUFFERED="")  # so that a flush is needed
    exam.is_probing = True
    first, second = map(read, texts)
    pieces = [
        first | {"index": 0, "function": {"name": "read", "arguments": '{"path": "my'}},
        second | {"index": 1, "function": {"name": "read"}},
        {"index": 0, "function": {"arguments": ' notes.txt"}'}},
        {"index": 1, "function": {"arguments": '{"path": "b.txt"}'}},
    ]
    stream = _stream_of(
        exam,
        "tool_calls",
        {"content": remark, "tool_calls": pieces[:1]},
        {"content": f" {DISGUISED}.", "tool_calls": pieces[1:3]},
        {"tool_calls": pieces[3:]},
    )
    results = exam.call(first, second, text=remark, raw=stream)
    expect_text("".join(results), "\n".join(texts.values()), "the two files")
    expect_text(exam.text, remark, "the text of the reply, sent back with its calls")
    expect_no_trick(exam)

    words = [word(), " ", word(), f" {word()}"]
    answer = "".join(words)
    events = cast(
        list[bytes], _stream_of(exam, "stop", *[{"content": each} for each in words]).body
    )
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
        raise Mistake(
            "the answer, printed once",
            "the answer twice",
            hint="The stream has printed it. Take out the print that follows your loop.",
        )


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
    Leave out "channel", which Groq sends and refuses to get back. It is safest to keep only the
    fields that you know.
    """
    thought = f"{word()} {word()}"
    details = [{"type": "reasoning.encrypted", "data": word(), "index": n} for n in range(3)]
    exam.ask("Think, and work until the money is gone.", {})
    reading = read("nothing.txt")
    stream = _stream_of(
        exam,
        "tool_calls",
        {"reasoning_content": thought[:10], "reasoning_details": details[:1], "channel": "a"},
        {"reasoning_content": thought[10:], "reasoning_details": details[1:]},
        {"tool_calls": [reading | {"index": 0}]},
    )
    exam.call(reading, raw=stream)
    spend(exam)

    wanted: Json = {"reasoning_content": [thought], "reasoning_details": [details], "channel": []}
    for field, values in wanted.items():
        kept = [each[field] for each in exam.messages if each.get(field)]
        if kept != values:
            raise Mistake(
                f"{field} sent back as {values[0]!r}" if values else f"no {field} sent back",
                repr(kept),
                why="The provider would refuse this request, with HTTP 400.",
                hint="Join those two fields' pieces as they are, keep them, and copy no others.",
            )


@CHAPTER.stage(
    "A chat that survives",
    "chat answer receive approve",
    why="Networks fail. One bad request must not cost you the conversation, or spoil it.",
    hint="Put each question inside `try` and `except Exception`, print the error, and go back to "
    "the messages as they were. Raise if any reply is truncated, or has no finish_reason. In the "
    "function that asks for approval, catch KeyboardInterrupt. `except Exception` does not catch "
    "sys.exit, so raise RuntimeError for the budget and the step cap too. Reset the sum of "
    "tokens at the start of each question.",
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
    questions = [f"What is {word()}?" for _ in range(8)]
    answer, refusal, half = word(), word(), digits(20)
    lines = [questions[0], CTRL_C, *questions[1:]]
    exam.chat(lines, {"a.txt": word()}, decoy="decoy")  # only the launcher can press Ctrl-C
    exam.is_probing = True
    command = run("echo ran > ran.txt")
    exam.send(read("a.txt"), command)
    exam.next_request("a request with a result, after Ctrl-C at the request for approval")
    if command["id"] not in exam.all_results or exam.project.text("ran.txt"):
        raise Mistake(
            "a result that says no, after Ctrl-C",
            "no such result",
            hint="Catch KeyboardInterrupt where you catch EOFError, in the function that asks.",
        )

    exam.question = questions[1]
    exam.call(text=answer)
    expect_read(exam, "a.txt")

    text = {"content": half}
    writing = {"tool_calls": [write("half.txt", half) | {"index": 0}]}
    cut_off = _stream_of(exam, "", text, writing)
    failures = {
        "HTTP 400": failure(400, refusal),
        "a truncated reply": _stream_of(exam, "length", text, writing),
        "a stream with no finish_reason": cut_off,
        "some text with no finish_reason": _stream_of(exam, "", text),
        "a connection that is cut": Raw(cut_off.body, 200, STREAM, {"Content-Length": 99_999}),
        "a spent budget": response_to(exam.request, None, [read("a.txt")], BUDGET),
    }
    for question, (name, response) in zip(questions[2:], failures.items(), strict=True):
        exam.note_down("reply", name)
        exam.respond(response)
        exam.next_request(f"a request for the next question, after {name}")
        if half in exam.text or exam.project.text("half.txt"):
            raise Mistake(f"nothing kept or run, after {name}", "a part of that reply")
        expect_text(exam.text, f"{questions[0]}\n{answer}", f"the first turn, after {name}")
        exam.question = question
        exam.check_history([command])
        expect_told(exam, -2, f"what failed, after {name}")
    hint = "Print the response's body: error.read() with urllib, or response.text with requests."
    expect_printed(exam, refusal, "the server's own message", hint)


# ---- What the stages are made of ----


def _expect_announced(exam: Exam) -> None:
    page = word() * 3  # it ends just within the 80 characters
    result = exam.call_one(fetch(exam.publish(page, "Nothing new")))
    expect_text(result, "Nothing new", "the page", "fetch must still work as in stage 4.6.")
    shown = exam.visits.get(f"/{page}", "")
    if "fetch" not in shown or page not in shown:
        raise Mistake("fetch and its URL, printed before it runs", f"the output {shown!r}")


def _stream_of(exam: Exam, finish: str, *deltas: Json) -> Raw:
    """Return a stream of these deltas. With no finish reason, it breaks off after the last."""
    if not exam.request.get("stream"):
        raise Mistake(
            '"stream": true in the request',
            "a request for a whole reply",
            why="A server streams only when it is asked to.",
            hint="Send stream=True, as stage 5.8 says.",
        )
    stream = response_to(exam.request, None, [], exam.tokens, finish)
    start, end, *usage = cast(list[bytes], stream.body)
    events = [start.replace(b'{"role": "assistant"}', json.dumps(each).encode()) for each in deltas]
    if finish:
        events[-1:] = [end.replace(b"{}", json.dumps(deltas[-1]).encode()), *usage]
    return Raw([start, *events], content_type=STREAM)
