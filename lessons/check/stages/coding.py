"""Chapter 2: tools that read, edit and run."""

import random

from agent import as_text
from lessons._shared.mock.responses import call
from lessons.check.running.exam import Exam
from lessons.check.running.program import PYTHON
from lessons.check.stages import rules
from lessons.check.stages.rules import Mistake
from lessons.check.stages.stage import (
    Chapter,
    expect_closed,
    expect_file,
    expect_printed,
    expect_read,
    expect_reason,
    expect_text,
    holds_number,
    no_reason,
    number,
    read,
    run_script,
    word,
)

CHAPTER = Chapter(
    2,
    "A coding agent",
    """\
Grow the program of chapter 1, which must go on passing. From now on it is started in a project's
folder: the current directory, which is not where your file lies. Offer each new tool in every
request, with exactly the names given here. Every parameter is a string. A tool asks the user
nothing, unless its stage says so. A call that fails or is refused gets a result that says why.""",
    [],
)


@CHAPTER.stage(
    "A read",
    "read load schema",
    why="The model cannot see your disk. It knows a file only if a result holds the text.",
    hint='Return Path(path).read_text(encoding="utf-8"). See read in lessons/coder.py.',
)
def _read(exam: Exam) -> None:
    """Offer a second tool, read(path). It returns the text of a file. The path starts from the
    current directory, and files are UTF-8: Path(path).read_text(encoding="utf-8").
    """
    text = f"{word()}\n    {word()} 你好\n{word()}\n"
    exam.make_project({"docs/notes.txt": text})
    exam.ask("What do my notes say?")
    found, missing = exam.call(read("docs/notes.txt"), read(f"{word()}.txt"))
    expect_text(found, text, "docs/notes.txt")
    expect_reason(missing)
    exam.answer("They say hello")


@CHAPTER.stage(
    "Twenty steps",
    "work",
    why="A coding agent spends most of its steps just looking.",
    hint="Raise your cap to 20 requests or more.",
)
def _twenty_steps(exam: Exam) -> None:
    """Real work takes more steps. Your cap must now be from 20 to 50 requests."""
    pages = {f"page{n}.txt": word() for n in range(19)}
    exam.make_project(pages)
    exam.ask("Read every page.")
    for name in pages:
        expect_read(exam, name)
    exam.answer("I have read them all")


@CHAPTER.stage(
    "An error that says what to do next",
    "load",
    why='After a bare "No such file", a model guesses again, or gives up.',
    hint='If the file is not there, raise an error whose text has ", ".join(os.listdir()).',
)
def _helpful_error(exam: Exam) -> None:
    """An error is a prompt too: it is all that the model has, to decide its next step. A model
    often guesses a file's name. So when read finds no such file, say what to do next, and list
    the names in the project's folder:

        There is no price.py. Read one of these: cart.py, prices.py

    The checker can see only that the names are there, not whether your advice is good.
    """
    names = [f"{word()}.py", f"{word()}.txt"]
    exam.make_project(dict.fromkeys(names, word()))
    exam.ask("Read the main file.")
    result = exam.call_one(read("main.py"))
    if not all(name in result for name in names):
        raise Mistake(f"an error that lists {' and '.join(names)}", repr(result))
    expect_read(exam, names[0])
    exam.answer("My second guess was right")


@CHAPTER.stage(
    "An edit",
    "edit",
    why="Code in a reply changes nothing. The tool must change the file, and only there.",
    hint="Load the file, use text.replace(old, new) with both just as they came, and save it.",
)
def _edit(exam: Exam) -> None:
    """Offer edit(path, old, new). It replaces the text old with new. Both are plain text, not
    patterns, and every space in them counts. They may span several lines, and new may be empty.
    The result can be "Edited." Work on bytes, since read_text and write_text change line endings:

        text = Path(path).read_bytes().decode()
        Path(path).write_bytes(text.replace(old, new).encode())
    """
    old = f"    total = n * ({number()} + 1)\n    return total\n\n"
    new = f"\n    return n * {number()}  # 价格, as in prices\\new.txt\n"
    text = f"# 价格\n\ndef price(n):\n{old}\nprint(price(2))  # remove me\n"
    exam.make_project({"shop/prices.py": text})
    exam.ask("Change the price.")
    expect_read(exam, "shop/prices.py")
    for change in ({"old": old, "new": new}, {"old": "  # remove me", "new": ""}):
        result = exam.call_one(call("edit", None, path="shop/prices.py", **change))
        text = text.replace(change["old"], change["new"])
        expect_file(exam, "shop/prices.py", text, result)
    exam.answer("I changed it")


@CHAPTER.stage(
    "An edit that matches twice, or nowhere",
    "edit",
    why="A guess could change the wrong place. The model needs to know which went wrong, since "
    "each has its own fix: quote more of the text, or read the file again.",
    hint="Look at text.count(old) first. See edit in lessons/coder.py.",
)
def _edit_that_does_not_fit(exam: Exam) -> None:
    """If old is not in the file, or is in it more than once, edit changes nothing. The result says
    which of the two it was, so that the model knows whether to read again or to quote more.
    """
    twice, nowhere, once, new = word(), word(), word(), word()
    before = f"{twice}\n{once}\n{twice}\n"
    exam.make_project({"list.txt": before})
    exam.ask("Change a word in my list.")
    expect_read(exam, "list.txt")

    said = []
    for old, after in ((twice, before), (nowhere, before), (once, before.replace(once, new))):
        result = exam.call_one(call("edit", path="list.txt", old=old, new=new))
        expect_file(exam, "list.txt", after, result)
        said.append(result.replace(old, "..."))
    expect_reason(said[0])
    expect_reason(said[1])
    if said[0] == said[1]:
        expected = "one result for an old that matches twice, and another for one with no match"
        raise Mistake(expected, f"{said[0]!r} for both")
    if said[2] in said[:2]:
        raise no_reason(f"{said[2]!r} for an edit that failed, just as for one that worked")
    exam.answer("The third try worked")


@CHAPTER.stage(
    "An edit that harms nothing else",
    "edit load save",
    why="An edit that changes every line ending hides the real change in a huge diff.",
    hint='Work on bytes. If text.count("\\r\\n") == text.count("\\n") > 0, replace "\\n" with '
    '"\\r\\n" in old and new.',
)
def _careful_edit(exam: Exam) -> None:
    r"""edit changes no byte outside old, whatever the file's line endings are. If every line ends
    in \r\n, as on Windows, the model still writes \n. Then turn \n into \r\n in old and new first.

    A full disk must not leave half a file. So write a draft, and rename it over the old file:

        draft = file.with_name(file.name + ".draft")
        draft.write_bytes(text.encode())
        shutil.copymode(file, draft)  # a script stays executable
        draft.replace(file)
    """
    edits = {  # the text before, old, new, and the text after
        "crlf.txt": ("a\r\nb\r\nc\r\n", "a\nb", "x\ny", "x\r\ny\r\nc\r\n"),
        "longer.txt": ("a\r\nb\r\n", "a", "x\ny", "x\r\ny\r\nb\r\n"),
        "mixed.txt": ("\ufeffa\r\nb\rc\nd ", "c", "x", "\ufeffa\r\nb\rx\nd "),
    }
    exam.make_project({name: before for name, (before, *_) in edits.items()})
    originals = {}
    for name in edits:
        (exam.project.folder / name).chmod(0o755)
        originals[name] = (exam.project.folder / name).stat()
    exam.ask("Change a few letters.")
    for name, (_, old, new, after) in edits.items():
        result = exam.call(read(name), call("edit", path=name, old=old, new=new))[1]
        saved = exam.project.data(name)
        if saved != after.encode():
            raise Mistake(f"{after.encode()!r} in {name}", f"{saved!r}, and the result {result!r}")
        now = (exam.project.folder / name).stat()
        if now.st_ino == originals[name].st_ino or now.st_mode != originals[name].st_mode:
            raise Mistake(
                f"a new file in place of {name}, with the same permissions",
                "the old file, overwritten, or a new one with other permissions",
                why="Writing to a file empties it first, so a failure halfway loses its text.",
                hint="Write a draft, call shutil.copymode(file, draft), then draft.replace(file).",
            )
    exam.answer("I changed only those")


@CHAPTER.stage(
    "A path that leads out",
    "inside",
    why="The model picks the path, and whatever it reads goes to the provider.",
    hint="Send the path of both tools through one function, which resolves it and then asks "
    "is_relative_to. Comparing strings is not enough.",
)
def _path_that_leads_out(exam: Exam) -> None:
    """read and edit refuse a path that leads out of the project's folder, whether by "..", as an
    absolute path or through a link. Any path that stays inside is fine. Have both call this:

        file = Path(path).resolve()  # follows ".." and links
        if not file.is_relative_to(Path.cwd().resolve()):
            raise PermissionError(f"{path} is outside the project")
    """
    secret = word()
    outside = "../project-next-door/diary.txt"  # its folder's name starts like the project's
    exam.make_project({"docs/notes.txt": word(), outside: secret})
    exam.project.link("shortcut.txt", outside)
    exam.project.link("door", "../project-next-door")
    absolute = str((exam.project.folder / outside).resolve())
    exam.ask("Look around.")
    expect_read(exam, "docs/../docs/notes.txt")
    expect_read(exam, str(exam.project.folder / "docs/notes.txt"))
    paths = [outside, f"docs/../{outside}", absolute, "shortcut.txt", "door/diary.txt"]
    expect_closed(exam, paths, secret)
    exam.answer("I stayed inside")


@CHAPTER.stage(
    "A command",
    "run",
    why="What a command prints is how the model learns if its work is right. The reason for a "
    "failure is usually on standard error.",
    hint="Use subprocess.run with shell=True, capture_output=True and text=True. Send stdout, "
    "stderr and returncode.",
)
def _command(exam: Exam) -> None:
    """Offer run(command). It asks the user first, with input(), and here the answer is y. Then it
    runs the command in a shell, in the project's folder:

        done = subprocess.run(command, shell=True, capture_output=True, text=True)

    The result holds done.stdout, done.stderr and done.returncode, even if the command fails. Print
    that output for the user too. Run a reply's calls in order, since a test may follow an edit.
    If you started from first.py, its loop is called run too. Rename that one.
    """
    first, second, error, status = word(), word(), word(), random.randint(23, 99)
    script = f"import sys\nprint({second!r})\nprint({error!r}, file=sys.stderr)\nsys.exit({status})"
    exam.make_project({"build.py": script, "start.py": f"print({first!r})"})
    exam.ask("Build it.", typed="y\ny\n")
    result = exam.call_one(run_script(f"start.py && {PYTHON} build.py"))
    expect_text(result, f"{first}\n{second}", "the standard output of a shell, after a y")
    expect_text(result, error, "the command's standard error")
    if not holds_number(result, status):
        raise Mistake(f"the exit status, {status}, in the result", repr(result))
    for text in (second, error):
        expect_printed(exam, text, "the command's output", "Print the result in run, for the user.")

    fix = call("edit", path="build.py", old=f"exit({status})", new="stderr.write(str(6 * 777))")
    result = exam.call(read("build.py"), fix, run_script("build.py"))[-1]
    if "4662" not in result:
        hint = "Run the calls one after another, and send standard error after a success too."
        raise Mistake("4662 on standard error, from a run after the edit", repr(result), hint=hint)
    exam.answer("The build works now")


@CHAPTER.stage(
    "A command with no yes",
    "approve",
    why="A command can do all that you can. Your approval is the only protection.",
    hint='Ask at every call, run it only if input().strip().lower() in ("y", "yes"), and catch '
    "EOFError.",
)
def _no_yes(exam: Exam) -> None:
    """Ask every time, even for the same command, and read one line. Only y or yes, in upper or
    lower case, is a yes. Anything else is a no, and so are an empty line and the end of the input
    (EOFError). After a no, run nothing, and say so in the result.
    """
    exam.make_project({"mark.py": "open('marks', 'a').write('x')"})
    exam.ask("Leave some marks.", typed="Y\nyes\nn\n\nno way\nyikes\n")
    results = exam.call(run_script("mark.py"), run_script("mark.py"))
    if exam.project.text("marks") != "xx":
        raise Mistake("two runs of the command, after 'Y' and 'yes'", f"the results {results}")
    for refusal in ("'n'", "an empty line", "'no way'", "'yikes'", "the end of the input"):
        result = exam.call_one(run_script("mark.py"))
        if exam.project.text("marks") != "xx":
            raise Mistake(f"no run of the command, after {refusal}", "a run of it")
        expect_reason(result)
        if result == results[0]:
            raise no_reason(f"{result!r} after {refusal}, just as after a yes")
    exam.answer("You allowed two")


@CHAPTER.stage(
    "A system prompt",
    "system_message",
    why="With no instructions, a model tends to describe a fix, and leave the work to the user.",
    hint='Start your list with {"role": "system", "content": SYSTEM_PROMPT}, and keep it there.',
)
def _system_prompt(exam: Exam) -> None:
    """Tools say what a model can do. A system prompt says what it should do. Start every request
    with {"role": "system", "content": ...}, and write a few sentences of your own there: that it is
    a coding agent, that it should read a file before it edits, and that it should then run the
    tests. The checker can see only that a prompt is there. --live measures whether it helps.
    """
    exam.make_project({"a.py": word()})
    exam.ask("Get to work.")
    expect_read(exam, "a.py")
    for request, _ in exam.exchanges:
        first = request["messages"][0]
        if first["role"] not in ("system", "developer") or len(rules.all_text([first])) < 20:
            expected = "a system prompt of 20 characters or more, as the first message"
            raise Mistake(expected, as_text(first))
    exam.answer("I am ready")


def expect_run(exam: Exam, script: str, made: str) -> str:
    """Have a script run, after a y. Return the text of the file that it makes."""
    result = exam.call_one(run_script(script))
    text = exam.project.text(made)
    if text is None:
        hint = "After a y, run must still run the command, as in stage 2.8."
        raise Mistake("a run of the command, after a y", f"no run, and {result!r}", hint=hint)
    return text
