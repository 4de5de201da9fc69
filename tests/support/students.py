"""Sample agents for the checker to grade."""

import re
import textwrap
from pathlib import Path

from lessons.check.running import report
from lessons.check.running.exam import Exam
from lessons.check.stages.chapters import STAGES

PROJECT = Path(__file__).parent.parent.parent
FIRST = (PROJECT / "lessons/first.py").read_text("utf-8")
SOLUTION = (PROJECT / "lessons/check/solution.py").read_text("utf-8")
PATIENCE = 120  # seconds: on a busy computer, importing the SDK can outlast the default

# A right agent that starts quickly: even urllib would treble the time.
# Most sample agents are this one, with a line or two changed.
STUDENT = """\
import json, os, socket, sys

SCHEMA = {"type": "object", "properties": {"expression": {"type": "string"}}}
TOOL = {"name": "calculate", "description": "Work out 6 * 7.", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": TOOL}]
URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"

def calculate(expression):
    a, sign, b = expression.split()
    return int(a) * int(b) if sign == "*" else int(a) / int(b)

def ask(messages):
    body = {"model": os.environ["OPENAI_MODEL"], "messages": messages, "tools": TOOLS}
    choice = json.loads(post(json.dumps(body).encode()))["choices"][0]
    if choice["finish_reason"] not in ("stop", "tool_calls"):
        sys.exit("It was truncated.")
    return choice["message"]

def post(data):
    address, _, path = URL.removeprefix("http://").partition("/")
    connection = socket.socket()
    connection.connect(("127.0.0.1", int(address.split(":")[1])))
    head = f"POST /{path} HTTP/1.0\\r\\nContent-Length: {len(data)}\\r\\n"
    head += "Authorization: Bearer " + os.environ["OPENAI_API_KEY"] + "\\r\\n\\r\\n"
    connection.sendall(head.encode() + data)
    return connection.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2]

messages = [{"role": "user", "content": sys.argv[1]}]
for step in range(4):
    reply = ask(messages)
    messages.append(reply)
    if not reply.get("tool_calls"):
        print(reply["content"])
        break
    for call in reply["tool_calls"]:
        try:
            function = {"calculate": calculate}[call["function"]["name"]]
            result = function(**json.loads(call["function"]["arguments"]))
        except Exception as error:
            result = f"Error: {error}"
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})
else:
    sys.exit("No answer.")
"""
START = "for step in range(4):"
KEEP = "messages.append(reply)"
PRINT = 'print(reply["content"])'
EACH = 'for call in reply["tool_calls"]:'
ERROR = 'result = f"Error: {error}"'
USER = '{"role": "user", "content": sys.argv[1]}'
ARGUMENTS = 'call["function"]["arguments"]'
LOOK_UP = '{"calculate": calculate}[call["function"]["name"]]'
NAME = 'call["function"]["name"]'
SPLIT = "a, sign, b = expression.split()"
GIVE_UP = 'sys.exit("No answer.")'
REPAIR = {ERROR: f'{ERROR}; {ARGUMENTS} = "{{}}" if "Unterminated" in result else {ARGUMENTS}'}


def first(code):
    return {START: f"{code}\n{START}"}


def write(changes, source=STUDENT, name="my_agent.py"):
    for old, new in changes.items():
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(source, "utf-8")
    return path


def play(path, number, timeout=PATIENCE):
    """Play one stage, such as "3.4", and return its verdict."""
    return report.play(STAGES[number], Exam(path, timeout))


def first_py_with(loop):
    """first.py, with another loop over the calls."""
    start, end = FIRST.index("        for call in reply"), FIRST.index('    sys.exit("No answer')
    return FIRST[:start] + textwrap.indent(loop, " " * 8) + FIRST[end:]


def published_mend():
    solutions = (PROJECT / "docs/solutions.md").read_text("utf-8")
    return first_py_with(re.search(r"(?ms)^## 7\..*?```python\n(.*?)```", solutions)[1])
