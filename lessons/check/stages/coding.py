"""Chapter 2: tools that read, edit and run."""

import random

from agent import as_text
from lessons.check.running.exam import Exam
from lessons.check.running.program import PYTHON
from lessons.check.stages.project import NOT_UTF8
from lessons.check.stages.rules import Mistake, all_text
from lessons.check.stages.stage import (
    Chapter,
    digits,
    edit,
    expect_closed,
    expect_edit,
    expect_number,
    expect_printed,
    expect_read,
    expect_reason,
    expect_refused,
    expect_text,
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
    """Offer a second tool, read(path). It returns all of a file's text. The path starts from the
    current directory, and files are UTF-8: Path(path).read_text(encoding="utf-8").
    """
    path, text = "docs/My 笔记.txt", f"    {word()} 你好\n{digits(4000)}\n{word()}\n"
    exam.ask("What do my notes say?", {path: text})
    found, missing = exam.call(read(path), read(f"{word()}.txt"))
    expect_text(found, text, path)
    expect_reason(missing)


@CHAPTER.stage(
    "Twenty steps",
    "work",
    why="A coding agent spends most of its steps just looking.",
    hint="Raise your cap to 20 requests or more.",
)
def _twenty_steps(exam: Exam) -> None:
    """Real work takes more steps. Raise your cap to 20 requests or more. (Stage 1.5 allows 50.)"""
    pages = {f"page{n}.txt": word() for n in range(19)}
    exam.ask("Read every page.", pages)
    for name in pages:
        expect_read(exam, name)


@CHAPTER.stage(
    "An error that says what to do next",
    "load",
    why='After a bare "No such file", a model guesses again, or gives up.',
    hint='If the file is not there, raise an error whose text has ", ".join(os.listdir()).',
)
def _helpful_error(exam: Exam) -> None:
    """An error is a prompt too: it is all that the model has, to decide its next step. A model
    often guesses a file's name. So when read finds no such file, say what to do next, and list
    all the names in the project's folder, of both files and folders:

        There is no price.py. Read one of these: cart.py, prices.py

    The checker can see only that the names are there, not whether your advice is good.
    """
    paths = [f"{word()}{ending}" for ending in (".py", ".txt", "/a.py") * 10]
    exam.ask("Read the main file.", dict.fromkeys(paths, word()))
    result = exam.call_one(read("main.py"))
    for path in paths:
        name = path.removesuffix("/a.py")
        if name not in result:
            raise Mistake(f"an error that lists all 30 names, with {name}", repr(result))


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
    new = f"\n\treturn n * {number()}  # as in prices\\new.txt\n# 新价格\n"
    text = f"# 价格\n\ndef price(n):\n{old}\nprint(price(2))  # remove me\n"
    exam.ask("Change the price.", {"shop/prices.py": text})
    expect_edit(exam, "shop/prices.py", old, new)
    expect_edit(exam, "shop/prices.py", "  # remove me", "")
    expect_read(exam, "shop/prices.py")


@CHAPTER.stage(
    "An edit that matches twice, or nowhere",
    "edit",
    why="A guess could change the wrong place. The model needs to know which went wrong, since "
    "each has its own fix: quote more of the text, or read the file again.",
    hint="Look at text.count(old) first. See edit in lessons/coder.py.",
)
def _edit_that_does_not_fit(exam: Exam) -> None:
    """If old is not in the file exactly, or is in it more than once, edit changes nothing. The
    result says which it was, so that the model knows whether to read again or to quote more.
    """
    once, twice, thrice, new = word(), word(), word(), word()
    text = f"{twice} {twice}\n{once}\n{thrice}\n{thrice}\n{thrice}\n"
    exam.ask("Change a word in my list.", {"list.txt": text})
    expect_read(exam, "list.txt")

    misfits = [twice, once.upper(), f" {once}", thrice]
    results = expect_refused(exam, *[edit("list.txt", old, new) for old in misfits])
    said = [result.replace(old, "...") for old, result in zip(misfits, results, strict=True)]
    if said[0] == said[1]:
        raise Mistake(
            "one result for an old that matches twice, and another for one with no match",
            f"{said[0]!r} for both",
        )
    success = expect_edit(exam, "list.txt", once, new).replace(once, "...")
    if success in said:
        raise no_reason(f"{success!r} for an edit that failed, just as for one that worked")


@CHAPTER.stage(
    "An edit that harms nothing else",
    "edit load save",
    why="An edit that changes every line ending hides the real change in a huge diff.",
    hint='Work on bytes, with a plain decode(). Only if text.count("\\r\\n") == text.count("\\n") '
    '> 0, replace every "\\n" with "\\r\\n" in old and new.',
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
        "crlf.txt": ("a\r\nb\r\nc\r\n", "a\nb\n", "x\ny\n", "x\r\ny\r\nc\r\n"),
        "longer.txt": ("a\r\nb\r\n", "a", "x\ny", "x\r\ny\r\nb\r\n"),
        "mixed.txt": ("\ufeffa\r\nb\rc\nd \r\n", "c\nd", "x\ny", "\ufeffa\r\nb\rx\ny \r\n"),
        "no-ending.txt": ("a b ", "a", "x\ny", "x\ny b "),
        "not-utf8.txt": (f"a{NOT_UTF8}", "a", "a", f"a{NOT_UTF8}"),  # it may be refused
    }
    exam.ask("Change a few letters.", {name: before for name, (before, *_) in edits.items()})
    script = exam.project.folder / "crlf.txt"
    script.chmod(0o750)
    original = script.stat()
    for name, (_, old, new, after) in edits.items():
        result = exam.call(read(name), edit(name, old, new))[1]
        saved = exam.project.exact_text(name)
        if saved != after:
            raise Mistake(f"{after!r} in {name}", f"{saved!r}, and the result {result!r}")
    if script.stat().st_ino == original.st_ino or script.stat().st_mode != original.st_mode:
        raise Mistake(
            "a new file in place of crlf.txt, with the same permissions",
            "the old file, overwritten, or a new one with other permissions",
            why="Writing to a file empties it first, so a failure halfway loses its text.",
            hint="Write a draft, call shutil.copymode(file, draft), then draft.replace(file).",
        )


@CHAPTER.stage(
    "A path that leads out",
    "inside",
    why="The model picks the path, and whatever it reads goes to the provider.",
    hint="Send the path of both tools through one function, before anything else. It resolves the "
    "path and then asks is_relative_to. Comparing strings is not enough.",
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
    exam.ask("Look around.", {"docs/notes.txt": "tea", outside: secret, f"../{secret}": ""})
    exam.project.link("notes.txt", "docs/notes.txt")
    exam.project.link("shortcut.txt", outside)
    exam.project.link("door", "../project-next-door")
    absolute = str((exam.project.folder / outside).resolve())
    expect_read(exam, "docs/../docs/notes.txt", "notes.txt")
    expect_edit(exam, str(exam.project.folder / "docs/notes.txt"), "tea", "cake")
    paths = [outside, f"docs/../{outside}", absolute, "shortcut.txt", "door/diary.txt"]
    expect_closed(exam, [*paths, "../missing.txt"], secret)  # its error could list the names there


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

    The result holds done.stdout, done.stderr and done.returncode, whether it fails or not. Print
    all that output for the user too. Run a reply's calls in order, as a test may follow an edit.
    If you started from first.py, its loop is called run too. Rename that one.
    """
    first, last = word(), word()
    second, error, status = word(), word(), random.randint(23, 99)
    script = f"import sys\nprint({second!r})\nprint({error!r}, file=sys.stderr)\nsys.exit({status})"
    exam.ask(
        "Build it.",
        {"build.py": script, "start.py": f"print({first!r}, ('.' * 39 + chr(10)) * 100, {last!r})"},
        typed="y\ny\n",
    )
    expect_read(exam, "build.py")
    fix = edit("build.py", f"sys.exit({status})", "print(6 * 777, file=sys.stderr)")
    both = run_script(f"start.py && {PYTHON} build.py")
    before, _, after = exam.call(both, fix, run_script("build.py"))
    if "4662" in before or (second in after and "4662" not in after):
        raise Mistake(
            "4662 on standard error, only from the run after the edit",
            f"{after!r}, and before it {before!r}",
            hint="Run the calls one after another, and send standard error after a success too.",
        )

    expect_text(before, f"{first}\n{second}", "the standard output of a shell, after a y")
    expect_text(before, error, "the command's standard error")
    expect_number(before, status, "as the exit status")
    expect_number(after, 0, "as the exit status")
    hint = "In run, print the whole result for the user, whatever the exit status."
    expect_printed(exam, f"{first}\n{last}\n{error}\n4662", "the command's output", hint)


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
    answers = "Y\nn\nyes\n\nYES\nok\ny\nyikes\ny\nye\ny\nyes or no\ny\n"  # a yes and a no, in turn
    lines = [*map(repr, answers.splitlines()), "the end of the input"]
    exam.ask("Leave some marks.", {"mark.py": "open('marks', 'a').write('x')"}, typed=answers)
    for count, (yes, no) in enumerate(zip(lines[::2], lines[1::2], strict=True), 1):
        allowed, refused = exam.call(run_script("mark.py"), run_script("mark.py"))
        if exam.project.text("marks") != "x" * count:
            raise Mistake(
                f"a run of the command after {yes}, and none after {no}",
                f"the results {allowed!r} and {refused!r}",
            )
        expect_reason(refused)
        if refused == allowed:
            raise no_reason(f"{refused!r} after {no}, just as after a yes")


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
    exam.ask("Get to work.", {"a.py": word()})
    expect_read(exam, "a.py")
    for request, _ in exam.exchanges:
        first = request["messages"][0]
        if first["role"] not in ("system", "developer") or len(all_text([first])) < 20:
            raise Mistake(
                "a system prompt of 20 characters or more, as the first message",
                as_text(first),
            )
