"""Check: a mock server finds the bug that an agent has not shown yet."""

from pathlib import Path

from lessons._demos import heading, write_files
from lessons.check.running import report

NOTICE = """
The first program would have seemed right until its model sent text together with a call.
The checker did not read the code. It played a model that does that, and watched what came back.
Now write your own, a stage at a time: `python -m lessons.check my_agent.py --watch`.
"""

_OPENING = """\
import json, os, sys, urllib.request

SCHEMA = {"type": "object", "properties": {"expression": {"type": "string"}}}
TOOL = {"name": "calculate", "description": "Work out 6 * 7 or 6 / 7.", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": TOOL}]

def calculate(expression):
    a, sign, b = expression.split()
    return int(a) * int(b) if sign == "*" else int(a) / int(b)

def ask(messages):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = {"model": os.environ["OPENAI_MODEL"], "messages": messages, "tools": TOOLS}
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    choice = json.load(urllib.request.urlopen(request))["choices"][0]
    if choice["finish_reason"] not in ("stop", "tool_calls"):
        sys.exit("The reply was truncated.")
    return choice["message"]

def run(call):
    try:
        function = {"calculate": calculate}[call["function"]["name"]]
        return str(function(**json.loads(call["function"]["arguments"])))
    except json.JSONDecodeError as error:
        call["function"]["arguments"] = "{}"
        return repr(error)
    except Exception as error:
        return repr(error)

messages = [{"role": "user", "content": sys.argv[1]}]
"""

_LOOP = """\
for step in range(8):
    reply = ask(messages)
    messages.append(reply)
    if reply["content"]:
        print(reply["content"])
        sys.exit()
    for call in reply["tool_calls"]:
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": run(call)})
sys.exit("No answer after 8 steps.")
"""


def play() -> None:
    heading("This is the loop of my_agent.py. Can you see its bug?")
    print(_LOOP)
    _check(_LOOP)

    heading('Change `if reply["content"]:` to `if not reply.get("tool_calls"):`')
    _check(_LOOP.replace('if reply["content"]:', 'if not reply.get("tool_calls"):'))


def _check(loop: str) -> None:
    write_files({"my_agent.py": _OPENING + loop})
    report.show(Path("my_agent.py"), timeout=20)
