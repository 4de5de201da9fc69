"""Run a program in a process that has the SDK imported already, which saves a second each time."""

import atexit
import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path

AVAILABLE = os.name != "nt"
SLOW_IMPORTS = ["openai", "openai.resources.chat", "openai.resources.responses", "httpcore2"]


def run(argv, data, timeout):
    """Do what `python ARGV` does with that input. Return its exit status, output and errors."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *SLOW_IMPORTS])
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_bytes(data)
        process = context.Process(target=_become, args=(argv, streams, dict(os.environ)))
        process.start()
        try:
            process.join(timeout)
            assert process.exitcode is not None, f"{argv} still runs after {timeout} seconds"
        finally:
            process.kill()
        return process.exitcode, streams[1].read_bytes(), streams[2].read_bytes()


def _become(argv, streams, environment):
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
    options = {"encoding": environment["PYTHONIOENCODING"], "closefd": False}
    sys.stdin = open(0, **options)
    sys.stdout = open(1, "w", **options)
    sys.stderr = open(2, "w", 1, errors="backslashreplace", **options)

    is_module = argv[0] == "-m"
    first = os.getcwd() if is_module else os.path.dirname(argv[0])
    sys.path[:0] = [first, *environment["PYTHONPATH"].split(os.pathsep)]
    sys.argv = argv[1:] if is_module else argv
    try:
        if is_module:
            runpy.run_module(argv[1], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(argv[0], run_name="__main__")
    finally:
        atexit._run_exitfuncs()
