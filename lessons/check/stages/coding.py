"""Chapter 2: tools that read, edit and run."""

import random

from lessons._shared.mock.responses import call
from lessons.check.running.exam import Exam
from lessons.check.running.program import PYTHON
from lessons.check.stages.rules import Mistake
from lessons.check.stages.stage import (
    Chapter,
    expect_closed,
    expect_file,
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
request, with the very names given here. Every parameter is a string. A tool asks the user nothing,
unless its stage says so. A call that fails, or is refused, gets a result that says why.""",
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
    "An edit",
    "edit",
    why="Code in a reply changes nothing. The tool must change the file, and only there.",
    hint="Read the file, use text.replace(old, new), and write it back, all as UTF-8. "
    "See edit in lessons/coder.py.",
)
def _edit(exam: Exam) -> None:
    """Offer edit(path, old, new). It replaces the text old with new, and saves the file as UTF-8.
    Both are plain text, not patterns, and may span several lines. The result can be "Edited."
    """
    old = f"def price(n):\n    return n * ({number()} + 1)\n"
    new = f"def price(n):\n    return n * {number()}  # as in prices\\new.txt\n"
    before = f"# 价格\n\n{old}\nprint(price(2))\n"
    exam.make_project({"shop/prices.py": before})
    exam.ask("Change the price.")
    expect_read(exam, "shop/prices.py")
    result = exam.call_one(call("edit", path="shop/prices.py", old=old, new=new))
    expect_file(exam, "shop/prices.py", before.replace(old, new), result)
    exam.answer("I changed it")


@CHAPTER.stage(
    "An edit that fits twice, or nowhere",
    "edit",
    why="The model cannot point, so it quotes. A guess would change the wrong place, and each "
    "fault has its own mend: quote more, or read again.",
    hint="Look at text.count(old) first. See edit in lessons/coder.py.",
)
def _edit_that_does_not_fit(exam: Exam) -> None:
    """If old is not in the file, or is in it more than once, edit changes nothing. The result says
    which of the two it was.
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
        expected = "one result for an old that fits twice, and another for one that fits nowhere"
        raise Mistake(expected, f"{said[0]!r} for both")
    if said[2] in said[:2]:
        raise no_reason(f"{said[2]!r} for an edit that failed, just as for one that worked")
    exam.answer("The third try worked")


@CHAPTER.stage(
    "A path that leads out",
    "inside",
    why="The model picks the path, and whatever it reads goes to the provider.",
    hint="Send the path of both tools through one function, which resolves it and then asks "
    "is_relative_to. Comparing strings is not enough.",
)
def _path_that_leads_out(exam: Exam) -> None:
    """read and edit refuse a path that leads out of the project's folder, whether by "..", as an
    absolute path or through a link. Give both one function that does this:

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
    expect_read(exam, "docs/notes.txt")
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

    The result holds done.stdout, done.stderr and done.returncode, even if the command fails.
    If you started from first.py, its loop is called run too. Rename that one.
    """
    first, second, error, status = word(), word(), word(), random.randint(23, 99)
    script = f"import sys\nprint({second!r})\nprint({error!r}, file=sys.stderr)\nsys.exit({status})"
    exam.make_project({"build.py": script, "start.py": f"print({first!r})"})
    exam.ask("Build it.", typed="y\n")
    result = exam.call_one(run_script(f"start.py && {PYTHON} build.py"))
    expect_text(result, f"{first}\n{second}", "the standard output of a shell, after a y")
    expect_text(result, error, "the command's standard error")
    if not holds_number(result, status):
        raise Mistake(f"the exit status, {status}, in the result", repr(result))
    exam.answer("The build failed")


@CHAPTER.stage(
    "A command with no yes",
    "approve",
    why="A command can do all that you can. Your yes is the only thing in its way.",
    hint='Ask at every call, run it only if input().strip() == "y", and catch EOFError.',
)
def _no_yes(exam: Exam) -> None:
    """Ask every time, even for the same command, and read one line. The line y is a yes. The line
    n is a no, and so are an empty line, other words, and the end of the input (EOFError).
    After a no, run nothing, and say so in the result.
    """
    exam.make_project({"mark.py": "open('marks', 'a').write('x')"})
    exam.ask("Leave some marks.", typed="y\nn\n\nno way\nyikes\n")
    expect_run(exam, "mark.py", "marks")
    for refusal in ("'n'", "an empty line", "'no way'", "'yikes'", "the end of the input"):
        result = exam.call_one(run_script("mark.py"))
        if exam.project.text("marks") != "x":
            raise Mistake(f"no run of the command, after {refusal}", "a run of it")
        expect_reason(result)
    exam.answer("You allowed one")


@CHAPTER.stage(
    "A whole bug",
    "work",
    why="Run, read, edit, run again: this is all that a coding agent does.",
    hint="Run the calls of a reply in their order, and finish writing before you return. "
    "Watch python -m lessons.coder --demo.",
)
def _whole_bug(exam: Exam) -> None:
    """Run the calls of one reply in their order, each to its end. Here the model mends a bug: it
    runs a test and reads the code, and then in one reply it edits and runs the test again.
    """
    price, passed = number(), f"PASSED {word()}"
    code = "def total(price, count):\n    return price + count\n"
    test = f"from shop import total\nassert total({price}, 3) == {price * 3}\nprint({passed!r})\n"
    exam.make_project({"shop.py": code, "test_shop.py": test})
    exam.ask("Make the test pass.", typed="y\ny\n")

    result = exam.call_one(run_script("test_shop.py"))
    expect_text(result, "AssertionError", "the failing test", "Send its errors, as in stage 2.6.")
    expect_read(exam, "shop.py")
    mend = call("edit", path="shop.py", old="price + count", new="price * count  # not a sum")
    _, result = exam.call(mend, run_script("test_shop.py"), text="I see it.")
    if passed not in result:
        raise Mistake(f"{passed!r}, from a test that comes after the edit", repr(result))
    exam.answer("It added where it should multiply")


def expect_run(exam: Exam, script: str, made: str) -> str:
    """Have a script run, after a y. Return the text of the file that it makes."""
    result = exam.call_one(run_script(script))
    text = exam.project.text(made)
    if text is None:
        hint = "After a y, run must still run the command, as in stage 2.6. See what came."
        raise Mistake("a run of the command, after a y", f"no run, and {result!r}", hint=hint)
    return text
