"""What the tests of the workspace lesson share."""

import argparse
import json
import os
import tracemalloc
from pathlib import Path

import pytest

import agent
from lessons import workspace

posix = pytest.mark.skipif(os.name == "nt", reason="needs links, pipes or a POSIX shell")
ROOT = Path("root")


def make_folders():
    names = "a.txt .env .env.local prod.env sub/.env .git/config secret/x secrets/x ../root2/x"
    ROOT.mkdir()
    for name in names.split():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_bytes(b"one\ntwo\nthree\n")


def switch_on(*flags):
    parser = argparse.ArgumentParser()
    workspace.add_flags(parser)
    return workspace.register(parser.parse_args(flags))


def open_up(*flags):
    """Switch the file tools on, for a model that has read a.txt."""
    changes = switch_on("--root", "root", "--write", *flags)
    use("read_file", path="a.txt")
    return changes


def use(name, **arguments):
    result = json.loads(agent.execute_tool(name, json.dumps(arguments)))
    return result["result"] if result["ok"] else f"ERROR {result['error']}"


def peak_memory(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
