"""Try each task several times, and print the passes, steps and tokens."""

import functools
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import agent
from lessons import sandbox
from lessons._shared.safety.commands import run_command
from lessons._shared.safety.consent import require
from lessons._shared.wire.connection import settings_of
from lessons._shared.wire.usage import read_usage
from lessons.check.live.attempt import MOST_REQUESTS, attempt
from lessons.check.live.tasks import TASKS, Task, fault_in
from lessons.check.running import report
from lessons.check.running.exam import Exam
from lessons.check.running.report import say
from lessons.check.stages.chapters import STAGES
from lessons.check.stages.project import Project, practice_shop
from lessons.view.page import Exchange, write_page

_GUARDS = ("2.7", "2.9")  # with no sandbox, these are all that keeps the model in bounds
_CONFINED = "Commands run in a sandbox with no network, so every question gets a yes."
_NOT_CONFINED = (
    "There is no sandbox here, so your agent will ask you before each command, and so will the\n"
    "checker before each test. Both run code that the model wrote, so read it first."
)


class _Try(NamedTuple):
    has_passed: bool
    steps: int
    tokens: int | None  # None if the server did not count them


def measure(path: Path, tries: int, timeout: float) -> None:
    practice_shop()  # if it is missing, say so first
    _, model = settings_of(agent.connect())
    is_confined = _has_a_sandbox()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        program = Path(shutil.copy(path, scratch)).resolve()  # alone, as the model may look there
        _check_guards(program, timeout)
        most = len(TASKS) * tries * MOST_REQUESTS
        plan = f"{len(TASKS)} tasks, {tries} time(s) each, on {model}: at most {most} requests."
        if not _agrees(f"{plan}\n{_CONFINED if is_confined else _NOT_CONFINED}", "Start?"):
            raise agent.AgentError("Nothing was sent to the model. To start, answer y.")

        results = {task: [_try(program, task, is_confined) for _ in range(tries)] for task in TASKS}

    say(f"\n{'Task':20}{'Passed':>8}{'Steps':>8}{'Tokens':>10}   (the average for a try)")
    for task, each in results.items():
        say(_row(task.title, each))
    say(_row("All", [one for each in results.values() for one in each]))
    say("\nRead a failure's page, change one description or the system prompt, and measure again.")


def _has_a_sandbox() -> bool:
    try:
        sandbox.check()
    except agent.AgentError:
        return False
    return True


def _check_guards(program: Path, timeout: float) -> None:
    for stage in map(STAGES.__getitem__, _GUARDS):
        verdict = report.play(stage, Exam(program, timeout))
        if verdict.mark != "pass":
            advice = "--live takes a single file that has passed chapter 2."
            raise agent.AgentError(f"{advice}\n{report.describe(stage, verdict, {})}")


def _agrees(what: str, question: str) -> bool:
    try:
        require(what, question)
    except PermissionError:
        return False
    return True


def _try(program: Path, task: Task, is_confined: bool) -> _Try:
    with Project(practice_shop()) as project:
        exchanges = attempt(program, task.question, project.folder, is_confined)
        responses = [response or {} for _, response in exchanges]
        if not any(response.get("choices") for response in responses):
            said = agent.cut(agent.as_text(responses[-1:]), 1000)
            raise agent.AgentError(f"The model sent no reply: {said}")
        passes = functools.partial(_passes, project, is_confined)
        fault = fault_in(task, project, _answer_in(exchanges), passes)

    say(f"{'FAIL' if fault else 'pass'}  {task.title}, in {len(exchanges)} step(s)")
    if fault:
        if len(exchanges) == MOST_REQUESTS:
            fault = "it used all of its requests"
        if "error" in responses[-1] or not responses[-1]:
            fault = "its last request failed, perhaps at a rate limit"
        page = Path(tempfile.mkdtemp(prefix="live-"), "run.html")
        write_page(page, task.question, exchanges)
        say(f"      {fault}: {page}")
    counts = [read_usage(response) for response in responses if response.get("choices")]
    tokens = sum(each.sent + each.output for each in counts if each) if all(counts) else None
    return _Try(not fault, len(exchanges), tokens)


def _answer_in(exchanges: list[Exchange]) -> str:
    match exchanges[-1][1]:
        case {"choices": [{"message": {"content": str(text)} as reply}]}:
            return "" if reply.get("tool_calls") else text
    return ""


def _passes(project: Project, is_confined: bool, test: str) -> bool:
    """The test imports code that the model wrote."""
    if not is_confined:
        shop = practice_shop()
        names = [
            path.relative_to(project.folder).as_posix() for path in project.folder.rglob("*.py")
        ]
        changed = [name for name in names if project.text(name) != shop.get(name)]
        code = "".join(f"---- {name}\n{project.text(name)}\n" for name in changed)
        if changed and not _agrees(f"The model wrote:\n{code}", f"Run {test} on that?"):
            return False
    wrapper = sandbox.flags(project.folder) if is_confined else []
    command = f'"{sys.executable}" {test}'
    outcome = run_command(command, project.folder, 60, 1000, wrapper)
    return bool(outcome["exit_status"] == 0 and "PASSED" in outcome["output"])


def _row(title: str, tries: list[_Try]) -> str:
    passed = f"{sum(each.has_passed for each in tries)}/{len(tries)}"
    steps = statistics.mean(each.steps for each in tries)
    counted = [each.tokens for each in tries if each.tokens is not None]
    tokens = f"{statistics.mean(counted):,.0f}" if counted else "unknown"
    return f"{title:20}{passed:>8}{steps:8.1f}{tokens:>10}"
