"""Every test gets an empty folder, no settings of yours, and the three tools as they ship."""

import compileall
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import forked
import pytest
import trustme
from scripted import Model, serve

import agent

PROJECT = Path(__file__).parent.parent
YOUR_SETTINGS = r"(?i)OPENAI_|DEEPSEEK_|AGENT_|.*_PROXY$|PYTHONUNBUFFERED|NO_COLOR|COLUMNS"
SCHEMAS = list(agent.TOOL_SCHEMAS)
FUNCTIONS = dict(agent.TOOL_FUNCTIONS)


def pytest_addoption(parser):
    parser.addoption("--live", action="store_true", help="also test the endpoint in your settings")


def pytest_configure():
    """Under `nohup` or `&` these are ignored, and would be in every program that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if os.name != "nt":
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A copy of the program, away from any .env that lies beside the real one."""
    folder = tmp_path_factory.mktemp("home")
    shutil.copy(PROJECT / "agent.py", folder)
    shutil.copytree(PROJECT / "lessons", folder / "lessons", ignore=lambda *_: ["__pycache__"])
    compileall.compile_dir(folder, quiet=1)
    return folder


@pytest.fixture(scope="session")
def one_authority(tmp_path_factory):
    """Each client reads every trusted certificate. The system's take longer than most tests."""
    path = tmp_path_factory.mktemp("tls") / "authority.pem"
    trustme.CA().cert_pem.write_to_path(path)
    return str(path)


@pytest.fixture(scope="session")
def bubblewrap():
    from lessons import sandbox

    try:
        sandbox.check()
    except agent.AgentError as error:
        (pytest.fail if os.environ.get("NEEDS_SANDBOX") else pytest.skip)(str(error))


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, monkeypatch, home, one_authority):
    agent.TOOL_SCHEMAS[:] = SCHEMAS
    with mock.patch.dict(os.environ), mock.patch.dict(agent.TOOL_FUNCTIONS, FUNCTIONS, clear=True):
        if request.path.name != "test_live.py":
            for name in list(os.environ):
                if re.match(YOUR_SETTINGS, name):
                    del os.environ[name]
            os.environ.update(PYTHONPATH=str(home), PYTHONIOENCODING="utf-8")
            os.environ["SSL_CERT_FILE"] = one_authority
            monkeypatch.chdir(tmp_path)
            monkeypatch.setattr(agent, "__file__", str(home / "agent.py"))
        monkeypatch.setattr(agent, "SHELL_VARIABLES", dict(os.environ))
        yield
    logging.getLogger("agent").handlers.clear()
    logging.getLogger("agent").propagate = True
    logging.getLogger("agent").setLevel(logging.NOTSET)


@pytest.fixture
def model(isolated):
    model = Model()
    with serve(model) as url:
        os.environ["OPENAI_BASE_URL"] = model.url = f"{url}/v1"
        yield model
    assert model.refused == []


@pytest.fixture
def main(capsys):
    """Run the command line in this process, which spares each case the SDK's import."""

    def main(*argv):
        try:
            status = agent.main(list(argv))
        except SystemExit as stop:
            status = stop.code
        return subprocess.CompletedProcess(argv, status, *capsys.readouterr())

    return main


def program_of(lesson, home):
    return ["-m", f"lessons.{lesson}"] if lesson else [str(home / "agent.py")]


@pytest.fixture
def start(home):
    """Start agent.py, or a lesson, as a real process."""
    processes = []

    def start(*argv, lesson=None):
        program = program_of(lesson, home)
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        processes.append(subprocess.Popen([sys.executable, *program, *argv], **pipes))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


@pytest.fixture
def terminal(home):
    """Start agent.py, or a lesson, on a pseudo-terminal of 100 columns."""
    if os.name == "nt":
        pytest.skip("needs a pseudo-terminal")
    import pexpect

    children = []

    def terminal(*argv, lesson=None, program=None):
        program = program or program_of(lesson, home)
        env = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        options = dict(env=env, dimensions=(40, 100), encoding="utf-8", timeout=30)
        children.append(pexpect.spawn(sys.executable, [*program, *argv], **options))
        return children[-1]

    yield terminal
    for child in children:
        child.close(force=True)


@pytest.fixture
def warm(monkeypatch):
    """Spare each of the checker's stages the SDK's import, which takes a second."""
    if forked.AVAILABLE:
        starter = SimpleNamespace(Popen=forked.Popen, DEVNULL=subprocess.DEVNULL)
        monkeypatch.setattr("lessons.check.running.program.subprocess", starter)


@pytest.fixture
def run(start, home):
    """Run a real process to its end. No run may end in a traceback.

    It is forked with the SDK imported. For a test of start-up or of pipes, pass fresh=True.
    """

    def run(*argv, lesson=None, input="", fresh=False):
        data = input if isinstance(input, bytes) else input.encode()
        if forked.AVAILABLE and not fresh:
            status, *output = forked.run([*program_of(lesson, home), *map(str, argv)], data, 120)
        else:
            process = start(*argv, lesson=lesson)
            output = process.communicate(data, 120)
            status = process.returncode
        out, err = (each.decode().replace(os.linesep, "\n") for each in output)
        assert "Traceback" not in err
        return subprocess.CompletedProcess(argv, status, out, err)

    return run
