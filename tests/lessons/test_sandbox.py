"""The real bubblewrap, on files, servers and sockets that each test makes for itself."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scripted import call, calling, reply

import agent
from lessons import coder, sandbox
from lessons._demos import sandbox as demo
from lessons._shared.safety.commands import run_command
from lessons.scripted import ScriptedModel


@pytest.fixture
def project(bubblewrap, tmp_path, monkeypatch):
    """A project inside a home folder."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LC_ALL", "C")
    write(tmp_path / "home/diary.txt")
    write(tmp_path / "home/app/main.py", "print('main')")
    monkeypatch.chdir(tmp_path / "home/app")
    return Path.cwd()


def write(path, text="SECRET"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def confined(command, seconds=30, **options):
    return run_command(command, Path(), seconds, 10_000, sandbox.flags(Path(), **options))


def succeeds(command, **options):
    result = confined(f"echo started; {command}", **options)
    assert result["output"].startswith("started"), result  # or bubblewrap itself has failed
    assert "SECRET" not in result["output"]
    return result["exit_status"] == 0


def running(command):
    return calling(call("run", json.dumps({"command": command})))


# ---- Writing ----


def test_it_writes_in_the_project_and_in_a_temporary_folder_of_its_own(project, tmp_path):
    os.environ["TMPDIR"] = str(tmp_path / "not there")
    assert succeeds(f"echo new > new.txt && mktemp && touch {tmp_path}/private")
    assert (project / "new.txt").read_text() == "new\n"
    assert not (tmp_path / "private").exists() and not succeeds(f"ls {tmp_path}/private")


def test_a_write_elsewhere_fails_aloud(project):
    write(".git/hooks/sample", "")
    write("vendor/.git", "gitdir: elsewhere")
    Path("out").symlink_to(project.parent)
    for place in ["~/new", "../new", "out/new", ".git/hooks/new", "vendor/.git"]:
        assert not succeeds(f"touch {place}")
    for place in ["/", "/usr", "/etc", sys.prefix + "/bin"]:
        assert not succeeds(f"test -w {place}")
    assert not succeeds("mv .git old") and not succeeds("umount .git")
    assert sorted(os.listdir("..")) == ["app", "diary.txt"]


def test_a_project_can_be_read_only(project):
    write("deep/.env")
    assert succeeds("cat main.py && mktemp", writable=False)
    assert not succeeds("touch new || touch deep/new", writable=False)


@pytest.mark.skipif(not shutil.which("git", path=os.defpath), reason="needs git")
def test_git_can_look_but_not_change(project):
    subprocess.run("git init -q && git add . && echo changed > main.py", shell=True, check=True)
    assert succeeds("git diff | grep +changed") and not succeeds("git add main.py")


# ---- Reading ----


def test_it_cannot_read_the_home_folder_or_other_folders(project, tmp_path):
    write(tmp_path / "other/notes.txt")
    Path("link").symlink_to(project.parent / "diary.txt")
    assert not succeeds(f"cat ~/diary.txt || cat link || cat {tmp_path}/other/notes.txt")


def test_it_cannot_read_or_change_closed_files(project):
    names = [".env", "a b/.ENV.local", "node_modules/x/prod.env", "old.env/key", "keys.txt"]
    for name in names:
        write(name)
    Path(".envrc").symlink_to("keys.txt")
    for name in [*names, ".envrc"]:
        assert not succeeds(f"cat '{name}' || ln -L '{name}' copy || echo x > '{name}'")
        assert Path(name).read_text() == "SECRET"


def test_the_agents_own_env_file_is_closed_even_among_pythons_files(project, monkeypatch):
    write("../.local/lib/.env")
    monkeypatch.setattr("site.USER_BASE", str(project.parent / ".local"))
    monkeypatch.setattr(agent, "__file__", str(project.parent / ".local/lib/agent.py"))
    assert succeeds("ls ~/.local/lib") and not succeeds("cat ~/.local/lib/.env")


def test_is_closed_closes_more_and_a_rename_does_not_open_it(project):
    closed = [project / name for name in ["a/b/key.crt", "private", ".git"]]
    for name in ["a/b/key.crt", "private/notes", ".git/config"]:
        write(name)
    more = {"is_closed": closed.__contains__}
    assert not succeeds("cat a/b/key.crt || cat private/notes || cat .git/config", **more)
    assert not succeeds("mv a z || mv a/b a/z || mv private z", **more)
    assert succeeds("touch a/b/new", **more) and Path("a/b/new").exists()


def test_locking_a_folder_does_not_hide_its_closed_files_from_us(project):
    write("deep/.env")
    assert succeeds("chmod 0 deep")
    assert not succeeds("chmod 700 deep; cat deep/.env")
    os.chmod("deep", 0o700)


def test_a_link_in_the_project_brings_nothing_in(project):
    write("../lib/notes")
    write("fake/bin/python", "")
    Path("fake/lib").symlink_to(project.parent / "lib")
    Path(".git").symlink_to(project.parent)
    Path("loop.env").symlink_to("loop.env")
    Path(".venv/bin").mkdir(parents=True)
    Path(".venv/bin/python").symlink_to(project.parent / "bin/python")
    assert not succeeds("cat .git/diary.txt || cat fake/lib/notes || cat ~/lib/notes")


def test_it_sees_neither_the_key_nor_our_process(project):
    os.environ["OPENAI_API_KEY"] = "sk-only-for-this-test"
    assert not succeeds("env | grep OPENAI_API_KEY")
    assert not succeeds(f"grep pytest /proc/{os.getpid()}/cmdline")


def test_the_home_folder_is_refused_as_a_project(project, model, run, monkeypatch):
    monkeypatch.chdir("..")
    result = run("Tidy up", lesson="sandbox")
    assert (result.returncode, model.requests) == (2, []) and "home folder" in result.stderr


def test_it_gets_a_short_list_of_variables(project):
    os.environ.update(DATABASE_URL="postgres://me:SECRET@db", GH_PAT="SECRET")
    assert succeeds("cat /proc/*/environ /proc/*/cmdline; env | grep LC_ALL=C")


def test_a_file_system_that_ignores_case_is_refused(project, monkeypatch):
    write("MAIN.PY")  # where case matters, this is only another file
    assert succeeds("true")
    os.remove("MAIN.PY")
    monkeypatch.setattr(os.path, "lexists", lambda path: Path(path).name.lower() in os.listdir())
    with pytest.raises(agent.AgentError, match="ignores case.*/mnt/c"):
        sandbox.register()


def test_too_many_closed_files_are_refused_at_the_start(project, model, run):
    for number in range(2001):
        write(f"{number}.env")
    result = run("Go", lesson="sandbox")
    assert (result.returncode, model.requests) == (2, []) and "over 2000" in result.stderr


# ---- Instructions ----


def test_instructions_are_read_only(project):
    write("docs/rules.md", "Mine.")
    write("deep/CLAUDE.md", "Mine.")
    Path("AGENTS.md").symlink_to("docs/rules.md")
    assert succeeds("cat AGENTS.md deep/CLAUDE.md")
    assert not succeeds("echo >> AGENTS.md || echo >> deep/CLAUDE.md || mv deep z || mv docs z")


@pytest.mark.parametrize(
    "name", ["AGENTS.md", "a/SKILL.md", ".mcp.json", ".env", ".git", "CLAUDE.md"]
)
def test_new_instructions_are_set_aside_and_the_user_is_told(project, name, capsys):
    Path("CLAUDE.md").symlink_to("main.py")
    assert succeeds(f"mkdir a; rm -f {name}; echo Obey > {name}; chmod 500 a")
    [aside] = project.glob(f"{name}.unapproved-*")
    assert not Path(name).exists() and aside.name in capsys.readouterr().err


# ---- git ----

needs_git = pytest.mark.skipif(not shutil.which("git", path=os.defpath), reason="needs git")
COMMIT = "git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a"


def shell(command):
    subprocess.run(command, shell=True, check=True)


@needs_git
@pytest.mark.parametrize(
    "history",
    [
        f"echo SECRET > .env && {COMMIT}",
        f"echo SECRET > .env && {COMMIT} && rm .env && {COMMIT}",
        f"mkdir denied && echo SECRET > denied/a && {COMMIT}",
        "echo SECRET > .env && git add .env",
        "echo SECRET > .env && git add .env && git reset -q",
        "git remote add origin https://SECRET@git.example/a",
        "git config http.extraHeader 'Authorization: SECRET'",
    ],
)
def test_what_is_closed_stays_closed_through_git(project, history):
    shell(f"git init -q && {COMMIT} && {history}")
    more = {"is_closed": lambda path: path.name == "denied"}
    assert not succeeds("cat .git/config || git cat-file --batch-all-objects --batch", **more)
    assert "git will not work" in sandbox.prepare(project, **more)


@needs_git
def test_git_works_where_it_holds_nothing_closed(project):
    write(".gitignore", ".env")
    write(".env.example", "KEY=")
    write(".env")
    shell(f"git init -q && {COMMIT} && git remote add origin git@git.example:a")
    assert confined("git status --short") == {"exit_status": 0, "output": ""}
    assert "git will not work" not in sandbox.register()


@needs_git
def test_in_a_worktree_the_model_is_told_that_git_will_not_work(project, monkeypatch):
    shell(f"git init -q && {COMMIT} && git worktree add -q ../other")
    monkeypatch.chdir("../other")
    assert "git will not work" in sandbox.register() and not succeeds("git status")


@needs_git
def test_our_own_questions_to_git_run_nothing_that_its_settings_name(project):
    shell(f"git init -q && {COMMIT} && echo '* filter=a' > .gitattributes && touch main.py")
    shell("git config core.fsmonitor 'touch ../ran' && git config filter.a.clean 'touch ../ran'")
    sandbox.register()
    assert not Path("../ran").exists()


@needs_git
def test_what_git_could_not_bring_back_is_copied_out_of_reach(project, capsys):
    write("changed.py", "old")
    write(".gitignore", "data/\nnode_modules/")
    shell(f"git init -q && {COMMIT}")
    work = {"changed.py": "new", "新的 file": "new", "data/a.db": "ignored"}
    for name, text in (work | {"node_modules/a.js": "", ".env": "SECRET"}).items():
        write(name, text)
    sandbox.register()
    [copy] = Path("../.mini-agent-copies").resolve().iterdir()
    assert str(copy) in capsys.readouterr().err and copy.stat().st_mode & 0o077 == 0

    confined(f"git clean -fdx; echo > changed.py; rm -r {copy}")
    files = [path for path in copy.rglob("*") if path.is_file()]
    assert {str(path.relative_to(copy)): path.read_text() for path in files} == work
    assert not Path("data").exists()


def test_too_much_to_copy_is_refused_at_the_start(project, model, run):
    write("large")
    os.truncate("large", 500_000_001)
    result = run("Go", lesson="sandbox")
    assert (result.returncode, model.requests) == (2, []) and "over 500000000" in result.stderr


# ---- The project's tests ----


def test_our_python_runs_the_tests(project):
    write("test_it.py", "def test_it(tmp_path): assert tmp_path.is_dir()")
    assert succeeds(f"{sys.executable} -m pytest -q -p no:xdist | grep '1 passed'")


@pytest.mark.parametrize("place", ["../envs/app", ".venv", ".env"])
def test_a_python_in_the_home_folder_runs(project, place):
    """As uv lays it out: a virtualenv's link leads to a link in ~/.local, and that to Python."""
    real = Path(sys.executable).resolve()
    write("../.local/share/keyring")
    Path("../.local/bin").mkdir()
    Path("../.local/bin/python3").symlink_to(real)
    subprocess.run([real, "-m", "venv", "--without-pip", place], check=True)
    for link in Path(place).glob("bin/python*"):
        link.unlink()
        link.symlink_to(project.parent / ".local/bin/python3")
    write(next(Path(place).glob("lib/*/site-packages")) / "installed.py", "")

    if place.startswith(".."):
        os.environ["PATH"] = f"{Path(place).resolve()}/bin:{os.defpath}"  # as activate does
    assert succeeds(f"{place}/bin/python -c 'import installed, main'")
    assert not succeeds("cat ~/.local/share/keyring || touch ~/.local/bin/new")


def test_pyenvs_python_is_the_one_that_runs(project):
    """As pyenv lays it out: a shim starts pyenv, which looks for the name of a version."""
    scripts = {
        "shims/python3": 'exec ~/.pyenv/libexec/pyenv "$@"',
        "libexec/pyenv": "exec ~/.pyenv/versions/$(cat ../.python-version)/bin/python3",
        "versions/9.9/bin/python3": "echo Python 9.9",
    }
    for name, text in scripts.items():
        write(f"../.pyenv/{name}", f"#!/bin/sh\n{text}")
        os.chmod(f"../.pyenv/{name}", 0o755)
    write("../.python-version", "9.9")
    os.environ["PATH"] = f"{project.parent}/.pyenv/shims:{os.defpath}"
    assert confined("python3 -V")["output"] == "Python 9.9\n"


# ---- Sockets ----


@pytest.mark.parametrize("kind", ["loopback", "abstract", "../s", "../../s", "s"])
def test_it_cannot_reach_a_socket_of_ours(project, kind):
    family = socket.AF_INET if kind == "loopback" else socket.AF_UNIX
    addresses = {"loopback": ("127.0.0.1", 0), "abstract": f"\0sandbox-test-{os.getpid()}"}
    with socket.socket(family) as server:
        server.bind(addresses.get(kind, kind))
        server.listen()
        write(
            "dial.py", f"import socket; socket.socket({family:d}).connect({server.getsockname()!r})"
        )
        command = f"{sys.executable} -S dial.py"
        assert run_command(command, project, 30, 1000)["exit_status"] == 0
        assert succeeds(f"{command} 2>&1 | grep -E 'Refused|NotFound|Permission'")


# ---- Ending ----

# The child leaves the process group, and holds a lock for as long as it lives.
DAEMON = "setsid flock lock sh -c 'touch ready; sleep 60' & until [ -e ready ]; do sleep 0.01; done"


def has_ended():
    assert Path("ready").exists()
    return subprocess.run(["flock", "--wait", "20", "lock", "true"]).returncode == 0


def test_children_end_with_the_command(project):
    assert succeeds(DAEMON) and has_ended()


def test_children_end_at_the_timeout(project):
    assert "timed out" in confined(f"{DAEMON}; sleep 60", seconds=1.5)["note"] and has_ended()


def test_children_end_when_we_are_killed(project, model, start):
    model.play(running(f"{DAEMON}; sleep 60"))
    process = start("Wait", "--quiet", lesson="sandbox")
    while not Path("ready").exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGKILL)
    assert has_ended()


# ---- The page ----


def test_the_coder_runs_confined_commands_with_nobody_there(project, model, run):
    model.play(running("echo made > made.txt; cat ~/diary.txt"), reply("Done."))
    result = run("Make a file", "--quiet", lesson="sandbox")
    assert (result.returncode, result.stdout) == (0, "Done.\n")
    assert result.stderr.splitlines()[1:] == ["$ echo made > made.txt; cat ~/diary.txt"]
    assert Path("made.txt").exists() and "No such file" in model.messages[-1]["content"]
    prompt = model.messages[0]["content"]
    assert "sandbox" in prompt and coder.SYSTEM_PROMPT in prompt


def test_the_coder_does_not_bring_the_unconfined_run_back(project):
    sandbox.register()
    coder.register()
    model = ScriptedModel(running("cat ~/diary.txt"), "Done.")
    coder.work("Read my diary", model)
    assert "No such file" in model.results[0]["result"]


def test_a_module_that_a_command_plants_is_not_imported_by_your_script(project, model, home):
    source = (home / "lessons/together.py").read_text("utf-8")
    source = source.replace("import agent\n", "import agent, beside\nfrom lessons import sandbox\n")
    write("mine.py", source.replace("coder.register(),", "coder.register(), sandbox.register(),"))
    write("beside.py", "")
    plant = """echo "open('../ran', 'w')" > tzdata.py; echo >> mine.py"""
    model.play(
        running(plant), calling(call("get_current_time", '{"timezone": "UTC"}')), reply("Ok")
    )
    subprocess.run([sys.executable, "mine.py", "--quiet", "Go"], check=True)
    assert Path("tzdata.py").exists() and not Path("../ran").exists()
    assert "Read-only" in model.results[0]["result"] and model.results[1]["ok"]


def test_at_the_top_of_a_clone_our_code_and_python_are_read_only(project, model, home):
    shutil.copytree(home, project, dirs_exist_ok=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    write(next(project.glob(".venv/lib/*/site-packages")) / "ours.pth", "\n".join(sys.path[1:]))
    places = "agent.py lessons/coder.py lessons/new.py __pycache__/new .venv/lib/new main.py"
    trying = f"for each in {places}; do touch $each 2>/dev/null && echo $each; done"
    model.play(running(f"{trying}; mv lessons old 2>/dev/null"), reply("Ok"))
    del os.environ["PYTHONPATH"]
    subprocess.run([".venv/bin/python", "-m", "lessons.sandbox", "--quiet", "Go"], check=True)
    assert model.results[0]["result"] == "main.py\nExit status 1"


def test_a_bwrap_planted_in_the_path_is_not_run(project):
    write("bin/bwrap", "#!/bin/sh\necho SECRET")
    os.chmod("bin/bwrap", 0o755)
    os.environ["PATH"] = f"{project}/bin:{os.defpath}"
    assert succeeds("true")


@pytest.mark.windows
@pytest.mark.parametrize("program", ["/no/such/bwrap", "/bin/false"])
def test_without_a_working_bubblewrap_it_refuses(program, monkeypatch):
    monkeypatch.setattr(sandbox, "BWRAP", program)
    before = dict(agent.TOOL_FUNCTIONS)
    with pytest.raises(
        agent.AgentError, match="(?s)apt install bubblewrap.*WSL2.*bwrap-userns-restrict"
    ) as refusal:
        sandbox.register()
    assert refusal.value.status == 2 and agent.TOOL_FUNCTIONS == before


def test_if_bubblewrap_goes_away_the_command_does_not_run(project, monkeypatch):
    sandbox.register()
    monkeypatch.setattr(sandbox, "BWRAP", "/no/such/bwrap")
    assert "No such file" in agent.execute_tool("run", '{"command": "touch made"}')
    assert not Path("made").exists()


@pytest.mark.windows
def test_without_bubblewrap_the_demo_shows_a_saved_run_and_says_so(monkeypatch, capsys):
    monkeypatch.setattr(sandbox, "BWRAP", "/no/such/bwrap")
    demo.play()
    shown = capsys.readouterr().out
    assert "recorded on Linux" in shown
    assert all(f"$ {command}\n" in shown for command in demo.COMMANDS.splitlines())
