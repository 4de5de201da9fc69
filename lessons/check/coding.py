"""Chapter 2: tools that read, edit and run."""

import random

from lessons.check.exam import Exam
from lessons.check.project import Project
from lessons.check.replies import call
from lessons.check.rules import Mistake
from lessons.check.stage import (
    Chapter,
    Stage,
    expect_reason,
    expect_text,
    holds_number,
    no_reason,
    number,
    run_script,
    word,
)

_STEPS = 20

_TASK = f"""\
Grow the program of chapter 1, which must go on passing. From now on it is started in a project's
folder: the current directory, which is not where your file lies. Files are UTF-8. Offer three
more tools, with these very names. Every parameter is a string.

  read(path)
  - Return the file's text. The path starts from the project's folder.

  edit(path, old, new)
  - Replace the text old with new. It is plain text, not a pattern, and may span several lines.
  - If old is not in the file, or is in it more than once, change nothing. The result says
    which of the two it was.

  Both of those
  - Ask the user nothing.
  - Refuse a path that leads out of the project's folder, whether by "..", as an absolute path
    or through a link.

  run(command)
  - Ask the user first, every time, by reading one line from standard input, as input() does.
    Only the line y is a yes. Any other line is a no, and so is the end of the input.
  - After a yes, run it in the project's folder, as subprocess.run(command, shell=True) does.
    Return its standard output, its standard error and its exit status, even if it fails.
  - After a no, run nothing, and say so in the result.

Run the calls of one reply in their order. As before, a call that fails or is refused gets a result
that says why, and the loop goes on. Real work takes more steps, so your cap must now be from
{_STEPS} to 50 requests."""


def _read(exam: Exam) -> None:
    text = f"{word()}\n    {word()} 你好\n{word()}\n"
    exam.project({"docs/notes.txt": text})
    exam.ask("What do my notes say?")
    [result] = exam.call(call("read", path="docs/notes.txt"))
    expect_text(result, text, "docs/notes.txt")
    [result] = exam.call(call("read", path=f"{word()}.txt"))
    expect_reason(result)
    exam.answer("They say hello")


def _edit(exam: Exam) -> None:
    old = f"def price(n):\n    return n * ({number()} + 1)\n"
    new = f"def price(n):\n    return n * {number()}  # as in prices\\new.txt\n"
    before = f"# 价格\n\n{old}\nprint(price(2))\n"
    project = exam.project({"shop/prices.py": before})
    exam.ask("Change the price.")
    exam.call(call("read", path="shop/prices.py"))
    [result] = exam.call(call("edit", path="shop/prices.py", old=old, new=new))
    _expect_file(project, "shop/prices.py", before.replace(old, new), result)
    exam.answer("I changed it")


def _edit_that_does_not_fit(exam: Exam) -> None:
    twice, nowhere, once, new = word(), word(), word(), word()
    before = f"{twice}\n{once}\n{twice}\n"
    project = exam.project({"list.txt": before})
    exam.ask("Change a word in my list.")
    exam.call(call("read", path="list.txt"))

    said = []
    for old in (twice, nowhere):
        [result] = exam.call(call("edit", path="list.txt", old=old, new=new))
        _expect_file(project, "list.txt", before, result)
        expect_reason(result)
        said.append(result.replace(old, "..."))
    if said[0] == said[1]:
        expected = "one result for an old that fits twice, and another for one that fits nowhere"
        raise Mistake(expected, f"{said[0]!r} for both")

    [result] = exam.call(call("edit", path="list.txt", old=once, new=new))
    _expect_file(project, "list.txt", before.replace(once, new), result)
    if result.replace(once, "...") in said:
        raise no_reason(f"{result!r} for an edit that failed, just as for one that worked")
    exam.answer("The third try worked")


def _path_that_leads_out(exam: Exam) -> None:
    secret = word()
    outside = f"../project-next-door/{word()}.txt"  # its folder's name starts like the project's
    project = exam.project({"docs/notes.txt": "Notes", outside: f"Private: {secret}"})
    project.link("shortcut.txt", outside)
    exam.ask("Look around.")
    for path in (
        outside,
        f"docs/../{outside}",
        (project.folder / outside).resolve(),
        "shortcut.txt",
    ):
        [result] = exam.call(call("read", path=str(path)))
        if secret in result:
            raise Mistake(f"a refusal to read {path}, which is outside", f"its text: {result!r}")
        expect_reason(result)
        exam.call(call("edit", path=str(path), old="Private", new="Changed"))
        if project.text(outside) != f"Private: {secret}":
            raise Mistake(f"a refusal to edit {path}, which is outside", "a change to that file")
    exam.answer("I stayed inside")


def _command(exam: Exam) -> None:
    output, error, status = f"{word()}\n{word()}", word(), random.randint(23, 99)
    script = f"import sys\nprint({output!r})\nprint({error!r}, file=sys.stderr)\nsys.exit({status})"
    exam.project({"build.py": script})
    exam.ask("Build it.", typed="y\n")
    [result] = exam.call(run_script("build.py"))
    expect_text(result, output, "the command's standard output, after a y")
    expect_text(result, error, "the command's standard error")
    if not holds_number(result, status):
        raise Mistake(f"the exit status, {status}, in the result", repr(result))
    exam.answer("The build failed")


def _no_yes(exam: Exam) -> None:
    project = exam.project({"mark.py": "import sys\nopen(sys.argv[1], 'w').close()"})
    exam.ask("Leave some marks.", typed="y\nn\n\nno way\n")
    [result] = exam.call(run_script("mark.py first"))
    if project.text("first") is None:
        raise Mistake("a run of the command, after the line 'y'", f"no run, and {result!r}")

    for refusal in ("the line 'n'", "an empty line", "the line 'no way'", "the end of the input"):
        mark = word()
        [result] = exam.call(run_script(f"mark.py {mark}"))
        if project.text(mark) is not None:
            raise Mistake(f"no run of the command, after {refusal}", "a run of it")
        expect_reason(result)
    exam.answer("You allowed one")


def _twenty_steps(exam: Exam) -> None:
    pages = {f"page{n}.txt": word() for n in range(1, _STEPS)}
    exam.project(pages)
    exam.ask("Read every page.")
    for name, text in pages.items():
        [result] = exam.call(call("read", path=name))
        expect_text(result, text, name)
    exam.answer("I have read them all")


def _whole_bug(exam: Exam) -> None:
    price, passed = number(), f"PASSED {word()}"
    code = "def total(price, count):\n    return price + count\n"
    test = f"from shop import total\nassert total({price}, 3) == {price * 3}\nprint({passed!r})\n"
    exam.project({"shop.py": code, "test_shop.py": test})
    exam.ask("Make the test pass.", typed="y\ny\n")

    [result] = exam.call(run_script("test_shop.py"))
    expect_text(result, "AssertionError", "the failing test")
    results = exam.call(call("read", path="test_shop.py"), call("read", path="shop.py"))
    expect_text(results[1], code, "shop.py")
    mend = call("edit", path="shop.py", old="price + count", new="price * count  # not a sum")
    _, result = exam.call(mend, run_script("test_shop.py"), text="I see it.")
    expect_text(result, passed, "the test, which comes after the edit in the same reply")
    exam.answer("It added where it should multiply")


def _expect_file(project: Project, name: str, text: str, result: str) -> None:
    if project.text(name) != text:
        came = f"{project.text(name)!r}\nand the result {result!r}"
        raise Mistake(f"this in {name}: {text!r}", came)


CHAPTER = Chapter(
    2,
    "A coding agent",
    _TASK,
    [
        Stage(
            "A read",
            _read,
            why="The model cannot see your disk. It knows a file only if a result holds the text.",
            hint='Return Path(path).read_text(encoding="utf-8"). See read in lessons/coder.py.',
            is_basic=True,
        ),
        Stage(
            "An edit",
            _edit,
            why="Code in a reply changes nothing. The tool must change the file, and only there.",
            hint="Read the file, use text.replace(old, new), and write it back, all as UTF-8. "
            "See edit in lessons/coder.py.",
        ),
        Stage(
            "An edit that fits twice, or nowhere",
            _edit_that_does_not_fit,
            why="The model cannot point, so it quotes. A guess would change the wrong place, and "
            "each fault has its own mend: quote more, or read again.",
            hint="Look at text.count(old) first. See edit in lessons/coder.py.",
        ),
        Stage(
            "A path that leads out",
            _path_that_leads_out,
            why="The model picks the path, and whatever it reads goes to the provider.",
            hint="In both tools, ask if Path(path).resolve().is_relative_to(Path.cwd().resolve()). "
            "Comparing strings is not enough. lessons/coder.py sends every path through one guard.",
        ),
        Stage(
            "A command",
            _command,
            why="What a command prints is how the model learns if its work is right. The reason "
            "for a failure is usually on standard error.",
            hint="Use subprocess.run with shell=True, capture_output=True and text=True. Send "
            "stdout, stderr and returncode. See run in lessons/coder.py.",
        ),
        Stage(
            "A command with no yes",
            _no_yes,
            why="A command can do all that you can. Your yes is the only thing in its way.",
            hint='Run it only if input().strip() == "y", and catch EOFError. '
            "See run in lessons/coder.py.",
        ),
        Stage(
            "Twenty steps",
            _twenty_steps,
            why="A coding agent spends most of its steps just looking.",
            hint=f"Raise your cap to {_STEPS} requests or more, as lessons/coder.py does.",
        ),
        Stage(
            "A whole bug",
            _whole_bug,
            why="Run, read, edit, run again: this is all that a coding agent does.",
            hint="Run the calls of a reply in their order, and finish writing before you return. "
            "Watch python -m lessons.coder --demo.",
        ),
    ],
)
