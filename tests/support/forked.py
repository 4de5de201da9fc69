"""Run a program in a process that has the SDK imported already, which saves a second each time."""

import atexit
import multiprocessing
import os
import runpy
import sys
from tempfile import TemporaryFile

AVAILABLE = os.name != "nt"
SLOW_IMPORTS = ["openai.resources.chat.chat", "openai.resources.responses.responses", "httpcore2"]


class Popen:
    """As much of subprocess.Popen as the tests use. The streams are open files."""

    stdin = None

    def __init__(self, command, *, cwd, env, stdin, stdout, stderr, **others):
        from multiprocessing.reduction import DupFd

        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__, "pytest", *SLOW_IMPORTS])
        files = {0: stdin, 1: stdout, 2: stderr}
        streams = {n: DupFd(file.fileno()) for n, file in files.items() if hasattr(file, "fileno")}
        argv = list(map(str, command[1:]))
        self._process = context.Process(target=_become, args=(argv, cwd, env, streams))
        self._process.start()
        self.pid, self.kill, self.wait = self._process.pid, self._process.kill, self._process.join

    def poll(self):
        return self._process.exitcode


def run(argv, data, timeout):
    """Do what `python ARGV` does with that input. Return its exit status, output and errors."""
    with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
        stdin.write(data)
        stdin.seek(0)
        streams = dict(stdin=stdin, stdout=stdout, stderr=stderr)
        process = Popen([sys.executable, *argv], cwd=os.getcwd(), env=dict(os.environ), **streams)
        try:
            process.wait(timeout)
            assert process.poll() is not None, f"{argv} still runs after {timeout} seconds"
        finally:
            process.kill()
        stdout.seek(0)
        stderr.seek(0)
        return process.poll(), stdout.read(), stderr.read()


def _become(argv, folder, environment, streams):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, stream in streams.items():
        os.dup2(stream.detach(), number)
    options = {"encoding": environment["PYTHONIOENCODING"], "closefd": False}
    sys.stdin = open(0, **options)
    sys.stdout = open(1, "w", 1 if "PYTHONUNBUFFERED" in environment else -1, **options)
    sys.stderr = open(2, "w", 1, errors="backslashreplace", **options)

    is_module = argv[0] == "-m"
    first = os.getcwd() if is_module else os.path.dirname(argv[0])
    sys.path[:0] = [first, *environment["PYTHONPATH"].split(os.pathsep)]
    sys.argv = ["-m", *argv[2:]] if is_module else argv  # runpy then puts the file's name first
    sys.orig_argv = [sys.executable, *argv]
    try:
        if is_module:
            runpy.run_module(argv[1], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(argv[0], run_name="__main__")
    finally:
        atexit._run_exitfuncs()
