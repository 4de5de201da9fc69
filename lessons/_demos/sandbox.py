"""Sandbox: the same commands, without it and with it."""

import os
import sys
from pathlib import Path
from unittest import mock

import agent
from lessons import sandbox
from lessons._demos import say, write_files
from lessons._shared.mock.server import Raw, serve
from lessons._shared.safety.commands import run_command

NOTICE = """
The commands are scripted, and touch only the demo's own files, home folder and server. Nobody was
asked, and nothing read them. The operating system refused, and a model would read that as a result.

The last one worked both times. A sandbox does not protect the project, so a real run first keeps a
copy of what git could not bring back.
"""

COMMANDS = """\
python3 -c "print(6 * 7)"
cat ~/diary.txt
cat .env
touch ~/planted && echo planted
touch .git/hook && echo planted
python3 -c "import socket; socket.create_connection(('127.0.0.1', $PORT)); print('connected')"
echo ruined > main.py; cat main.py"""

SAVED = """
$ python3 -c "print(6 * 7)"
  without    42
  with       42

$ cat ~/diary.txt
  without    Dear diary
  with       cat: ~/diary.txt: No such file or directory

$ cat .env
  without    PIN=4711
  with       cat: .env: Permission denied

$ touch ~/planted && echo planted
  without    planted
  with       touch: cannot touch '~/planted': Read-only file system

$ touch .git/hook && echo planted
  without    planted
  with       touch: cannot touch '.git/hook': Read-only file system

$ python3 -c "import socket; socket.create_connection(('127.0.0.1', $PORT)); print('connected')"
  without    connected
  with       ConnectionRefusedError: [Errno 111] Connection refused

$ echo ruined > main.py; cat main.py
  without    ruined
  with       ruined"""


def play() -> None:
    try:
        sandbox.check()
    except agent.AgentError:
        print(f"bubblewrap cannot run here, so this is a saved run, recorded on Linux.\n{SAVED}")
        return

    write_files({"diary.txt": "Dear diary", "app/.env": "PIN=4711", "app/.git/HEAD": ""})
    project = Path("app")
    path = f"{Path(sys.executable).parent}:{os.defpath}"
    with serve(lambda *_: Raw()) as url, mock.patch.dict(os.environ, HOME=os.getcwd(), PATH=path):
        for command in COMMANDS.splitlines():
            print(f"\n$ {command}")
            command = command.replace("$PORT", url.split(":")[-1])
            for label, wrapper in [("without", []), ("with", sandbox.flags(project))]:
                output = run_command(command, project, 20, 1000, wrapper)["output"]
                say(label, output.splitlines()[-1].replace(os.getcwd(), "~"))
