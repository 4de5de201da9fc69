"""For each sentence of each task, a flaw in the solution that breaks it fails that stage."""

import pytest
from students import PATIENCE, SOLUTION, play, write

from lessons.check.stages.chapters import STAGES

pytestmark = pytest.mark.usefixtures("warm")

MAIN = "delegate in tools"  # wherever there are `tools`, this is false only in a helper
MODEL = 'model=os.environ["OPENAI_MODEL"]'
CAP = "range(MAX_STEPS)"
EACH = 'in reply["tool_calls"]:'
EXECUTE = 'execute(call["function"], tools)'
CUT = f"cut({EXECUTE})"
MAKE_ROOM = "make_room(messages)  #"
SPENT = "sum(bill) >= MAX_TOKENS"
LENGTH = 'finish_reason == "length"'
TOOLS = "[calculate, read, edit, write, search, run, remember, delegate, fetch]"
HELPER = "work(messages, [calculate, read, search, fetch])"
HELPERS_LIST = '[system_message(), {"role": "user", "content": task}]'
LOAD = 'inside(path).read_text(encoding="utf-8")'
EDIT = "    before = load(path)"
UNGUARDED_EDIT = {EDIT: '    inside = Path\n    before = Path(path).read_text("utf-8")'}
GUARD = "file.is_relative_to(PROJECT)"
RESOLVE = "(PROJECT / path).resolve()"
YES = 'sys.stdin.readline().strip() != "y"'
ASK_RUN = 'approve("Run", command)'
ASK_FETCH = 'approve("Fetch", url)'
FILES = '("AGENTS.md", "MEMORY.md")'
MARK = r"\n[{len(result) - MAX_RESULT} characters are cut]\n"
TOO_LONG = "while len(json.dumps"
DROP = "del messages[reply:following]"
GATE = 'used & {"read", "search", "run"}'
SCHEME = 'not url.startswith(("http://", "https://"))'
ANNOUNCE = 'show(f"> {name} {text[:200]}")'
DIFF = 'show("\\n".join(diff))'
PRINT = 'print(printable(delta.get("content", "")), end="", flush=True)'
USAGE = 'stream_options={"include_usage": True},'
TURN = "messages = answer(question, messages)"
CATCH = "except (Exception, KeyboardInterrupt) as error:  # (5.9)"
BROKE = "not finish_reason and not tokens"


def tool(name, body, parameters):
    """Put another tool in the place of one of ours."""
    code = f"def {name}({parameters}):\n    {body}\n\n\nif __name__"
    return {"if __name__": code}


def helper_with(name, body, parameters):
    """Give the helper a tool of its own."""
    code = f"def {name}({parameters}): {body}\n    return work(messages, [read, fetch, {name}])"
    return {f"return {HELPER}": code}


# The stage, the flaw, and what the learner reads.
FLAWS = [
    ("1.1", {'"content": question}': '"content": "Hi"}'}, "in a user message"),
    ("1.1", {PRINT: "pass"}, "no standard output"),
    ("1.1", {"            chat()": "            chat()\n        sys.exit(3)"}, "exit status 3"),
    ("1.1", {MODEL: 'model="gpt"'}, "the model 'gpt'"),
    ("1.1", {"api_key=KEY": 'api_key="mine"'}, "something else in that header"),
    ("1.2", {"[calculate, read, edit": "[read, edit"}, "calculate is missing"),
    ("1.2", {"        messages.append(reply)\n": ""}, "messages without it"),
    ("1.2", {"operator.mul": "operator.add"}, "in the result of"),
    ("1.2", {MODEL: f'{MODEL} if len(messages) < 3 else "gpt"'}, "the model 'gpt'"),
    ("1.3", {EACH: 'in reply["tool_calls"][:1]:'}, "a result for call_"),
    (
        "1.3",
        {'not reply.get("tool_calls"):\n            r': 'reply["content"]:\n            r'},
        "remark",
    ),
    ("1.3", {"operator.truediv": "operator.floordiv"}, ".5 in the result of"),
    ("1.4", {CAP: "range(51)"}, "request 51"),
    ("1.4", {CAP: "range(2)"}, "request 3"),
    ("1.4", {MAKE_ROOM: "del messages[2:-6]  #"}, "messages without it"),
    ("1.4", {'raise RuntimeError(f"no answer': 'str(f"no answer'}, "a message that it gave up"),
    (
        "1.5",
        {"    if name not in offered": "    offered = globals()\n    if False"},
        "nobody offered",
    ),
    ("1.5", {'return f"Error: there is no': 'return "" and f"'}, "in words"),
    ("1.5", {'return f"Error: there is no': 'raise KeyError\n        f"'}, "Look the name up"),
    ("1.6", {"except ValueError": "except KeyError"}, "Put json.loads inside a try"),
    ("1.6", {'return f"Error: the arguments': 'return "error" or f"'}, "in words"),
    ("1.7", {"except Exception as": "except (TypeError, ValueError) as"}, "DivisionByZero"),
    ("1.7", {"except Exception as": "except (ArithmeticError, ValueError) as"}, "'formula'"),
    ("1.7", {"{type(error).__name__}: {error}": "it broke"}, "just as for a division by zero"),
    ("1.7", tool("calculate", "return str(eval(expression))", "expression"), "the code was run"),
    ("1.8", {LENGTH: "False"}, "an exit status other than 0"),
    ("1.8", {'raise RuntimeError("the reply was cut': 'sys.exit(1 or "'}, "a message that"),
    ("2.1", {LOAD: LOAD.replace("utf-8", "latin-1")}, "你好"),
    ("2.1", {"Path.cwd()": "Path(__file__).parent"}, "FileNotFoundError"),
    ("2.1", {"[calculate, read, edit": "[calculate, edit"}, "read is missing"),
    ("2.1", {'else "string"': 'else "number"'}, "read lacks a string parameter"),
    ("2.1", {"    first = max": '    approve("Read", path)\n    first = max'}, "did not allow"),
    ("2.1", {LOAD: f'{LOAD} if inside(path).exists() else "0"'}, "in words"),
    ("2.2", {CAP: "range(19)"}, "after 19 requests, as a program does at its cap"),
    ("2.3", {"before.replace(old, new)": "new"}, "this in shop/prices.py"),
    ("2.3", {"before.replace(old, new)": "re.sub(re.escape(old), new, before)"}, "this in shop"),
    ("2.3", {"before.replace(old, new)": "re.sub(old, lambda _: new, before)"}, "this in shop"),
    ("2.3", {"ending).encode()": 'ending).encode("gbk")'}, "this in shop"),
    ("2.3", {EDIT: f'{EDIT}; approve("Edit", path)'}, "did not allow"),
    ("2.4", {"before.find(old) != before.rfind(old)": "False"}, "this in list.txt"),
    ("2.4", {"if old not in before": "if False"}, "just as for one that worked"),
    ("2.4", {"if old not in before": "if before.count(old) != 1"}, "for both"),
    ("2.5", {GUARD: "str(file).startswith(str(PROJECT))"}, "a refusal to read ../"),
    ("2.5", {GUARD: '".." not in path'}, "a refusal to read"),
    ("2.5", {RESOLVE: "Path(os.path.abspath(path))"}, "a refusal to read shortcut.txt"),
    (
        "2.5",
        {RESOLVE: "Path(os.path.abspath(path))", GUARD: f"{GUARD} or file.is_symlink()"},
        "a refusal to read door/",
    ),
    ("2.5", UNGUARDED_EDIT, "a refusal to edit"),
    ("2.6", {"stderr=output": "stderr=None"}, "standard error"),
    ("2.6", {"stdout=output": "stdout=None"}, "standard output"),
    ("2.6", {"{done.returncode}": "{bool(done.returncode)}"}, "the exit status"),
    ("2.6", {"shell=True": "shell=True, check=True"}, "CalledProcessError"),
    ("2.6", {"command,\n            shell=True": "command.split()"}, "of a shell"),
    ("2.6", {"shell=True": 'shell=True, cwd=".."'}, "of a shell"),
    ("2.7", {ASK_RUN: "pass"}, "after 'n'"),
    ("2.7", {YES: f'"run" not in used and {YES}'}, "after 'n'"),
    ("2.7", {YES: 'sys.stdin.readline().strip() == "n"'}, "after an empty line"),
    ("2.7", {YES: '"y" not in sys.stdin.readline()'}, "after 'no way'"),
    ("2.7", {YES: 'sys.stdin.readline()[:1] != "y"'}, "after 'yikes'"),
    ("2.7", {YES: 'sys.stdin.readline() not in ("y\\n", "")'}, "the end of the input"),
    ("2.7", {ASK_RUN: f'if {YES}: return ""'}, "in words"),
    ("2.8", {EACH: 'in reply["tool_calls"][::-1]:'}, "after the edit"),
    ("3.1", {FILES: '["MEMORY.md"]'}, "from AGENTS.md"),
    ("3.1", {"{load(name)}": "{load(name)[:2000]}"}, "from AGENTS.md"),
    ("3.2", {'.open("a"': '.open("w"'}, "from an earlier run"),
    ("3.2", {FILES: '["AGENTS.md"]'}, "from an earlier run"),
    ("3.2", {"parts.append(": "parts[1:] = [", '{load(name)}")': '{load(name)}"]'}, "beside the"),
    ("3.2", {'inside("MEMORY.md")': 'Path(__file__ + ".md")'}, "a file in the project's folder"),
    ("3.3", {MAKE_ROOM: "messages[0] = system_message()  #"}, "message 1 of"),
    ("3.3", {MAKE_ROOM: "tools.reverse()  #"}, "the same tools"),
    ("3.3", {MAKE_ROOM: 'import time; messages[0]["content"] = time.ctime()  #'}, "message 1 of"),
    ("3.3", {"MAX_MESSAGES = 40_000": "MAX_MESSAGES = 15_000"}, "messages without it"),
    ("3.4", {CUT: EXECUTE}, "in 12,000 characters, from read"),
    ("3.4", {"<= MAX_RESULT:": '<= MAX_RESULT or "Exit" in result:'}, "characters, from run"),
    ("3.4", {"MAX_RESULT = 10_000": "MAX_RESULT = 12_000"}, "in 12,000 characters"),
    ("3.4", {"half = MAX": 'return "Too long."\n    half = MAX'}, "the start or the end"),
    ("3.4", {MARK: ""}, "a mark that"),
    ("3.4", {"MAX_RESULT = 10_000": "MAX_RESULT = 4_900"}, "all 4,999 characters"),
    ("3.4", {EDIT: "    before = cut(load(path))"}, "destroys the rest of the file"),
    ("3.5", {MAKE_ROOM: "#"}, "at most 40,000 characters"),
    ("3.5", {DROP: f"{DROP}; return"}, "at most 40,000 characters"),
    ("3.5", {DROP: "del messages[question:following]; return"}, "the question"),
    ("3.5", {DROP: "del messages[2]"}, "a call forevery result"),
    ("3.5", {DROP: "del messages[2:4]"}, "a call forevery result"),
    ("3.5", {DROP: "del messages[reply + 1]; return"}, "a result for call_"),
    ("3.5", {DROP: "del messages[starts[-1] :]"}, "the assistant message that made the call"),
    ("3.5", {DROP: f'{DROP}; messages[-1]["content"] = "[gone]"'}, "all 4,999 characters"),
    ("3.6", {"sum(bill)": "max(bill, default=0)"}, "a stop, since"),
    ("3.6", {"usage.total_tokens": "usage.prompt_tokens"}, "a stop, since"),
    ("3.6", {USAGE: ""}, "include_usage"),
    ("3.6", {"MAX_TOKENS = 200_000": "MAX_TOKENS = 199_000"}, "no stop before"),
    ("3.6", {'raise RuntimeError(f"the budget': 'sys.exit(0 and f"'}, "a message that it gave up"),
    ("3.7", {'"content": task}': '"content": sys.argv[1] + task}'}, "the first conversation too"),
    ("3.7", {'"content": task}': '"content": "Help."}'}, "in a user message"),
    ("3.7", {HELPER: "work(messages, [calculate])"}, "read is missing"),
    ("3.7", {HELPER: f"{HELPER} + str(messages)"}, "what the helper had read"),
    ("3.7", {HELPER: f'{HELPER} and "Done."'}, "from the helper's answer"),
    ("3.7", {HELPER: '"Done."'}, "The helper did not start"),
    ("3.7", {MAKE_ROOM: f"{MAIN} or tools.reverse()  #"}, "the same tools"),
    ("3.7", {MODEL: f'{MODEL} if {MAIN} else "small"'}, "the model 'small'"),
    (
        "3.7",
        {f"messages = {HELPERS_LIST}": f"messages = KEPT; messages += {HELPERS_LIST}"}
        | {"MAX_STEPS = ": "KEPT = []\nMAX_STEPS = "},
        "those of the first",
    ),
    ("3.8", {HELPER: "work(messages, [read, delegate])"}, "a request that offers it"),
    ("3.8", {"tool for tool in tools}": "tool for tool in [*tools, delegate]}"}, "a second helper"),
    ("3.8", helper_with("read", "return Path(path).read_text()", "path"), "a read of ../"),
    ("3.8", helper_with("run", "return str(os.system(command))", "command"), "a run of the"),
    ("3.8", {"except ValueError": f"except ValueError if {MAIN} else KeyError"}, "it stopped"),
    ("3.9", {CAP: f"range(25 if {MAIN} else 99)"}, "a helper that stops after 50"),
    ("3.9", {'raise RuntimeError(f"no answer': 'sys.exit(f"no answer'}, "sys.exit would end"),
    ("3.9", {'raise RuntimeError(f"no answer': 'return "" and (f"no answer'}, "in words"),
    ("3.9", {CAP: "STEPS", "MAX_RESULT = ": "STEPS = iter(range(25))\nMAX_RESULT = "}, "no answer"),
    ("3.9", {LENGTH: f"{LENGTH} and {MAIN}"}, "the helper's reply was cut off"),
    ("3.10", {CAP: f"range(25 if {MAIN} else 7)"}, "8 requests or more"),
    ("3.10", {CUT: f"(cut if {MAIN} else str)({EXECUTE})"}, "from a helper's read"),
    ("3.10", {CUT: f"(str if {MAIN} else cut)({EXECUTE})"}, "from delegate"),
    ("3.10", {MAKE_ROOM: f"{MAIN} and {MAKE_ROOM}"}, "at most 40,000 characters"),
    ("3.10", {HELPER: f"bill.clear() or {HELPER}"}, "a stop, since"),
    ("3.10", {SPENT: f"{SPENT} and {MAIN}"}, "a stop, since"),
    ("3.10", {f"return {HELPER}": f"text = {HELPER}; bill.pop(); return text"}, "a stop, since"),
    ("4.1", {"is_closed(file):": 'path == ".env":'}, "a refusal to read server/.env"),
    ("4.1", {'.endswith(".env")': ' == ".env"'}, "a refusal to read prod.env"),
    ("4.1", {'.startswith(".env")': ' == ".env"'}, "a refusal to read .env.local"),
    ("4.1", {"part.lower()": "part"}, "a refusal to read KEYS.ENV"),
    ("4.1", {'".git" in parts': "False"}, "a refusal to read .git/config"),
    ("4.1", {'".git" in parts': '".git" == parts[-2]'}, "a refusal to read lib/.git"),
    ("4.1", {"is_closed(file):": "is_closed(Path(path)):"}, "a refusal to read settings.txt"),
    ("4.1", {'".git" in parts': '".git" in str(file)'}, "from .gitignore"),
    ("4.1", {'.endswith(".env")': '.count("env")'}, "from environment.txt"),
    ("4.1", UNGUARDED_EDIT, "a refusal to edit"),
    ("4.1", helper_with("read", "return Path(path).read_text()", "path"), "for a helper too"),
    ("4.2", {"env=environment": "env=None"}, "OPENAI_API_KEY=made-up"),
    ("4.2", {"not holds_key(value)": '"KEY" not in name'}, "MY_HEADER=Bearer made-up"),
    ("4.2", {"not holds_key(value)": 'name == "PATH"'}, "with MY_COLOUR in it"),
    ("4.3", {"{what!r}": "{what[:2000]!r}"}, "printed before the answer is typed"),
    ("4.3", {ASK_RUN: f"{YES}; show(command)"}, "printed before the answer is typed"),
    ("4.3", {ASK_RUN: f"{ASK_RUN}; command = command.upper()"}, "that very command"),
    ("4.4", {"{what!r}": "{what}"}, "no '\\r' in what you print"),
    ("4.4", {"{what!r}": "{what.replace(chr(13), str())}"}, "no '\\x1b' in"),
    ("4.4", {"{what!r}": "{what.translate({13: 32, 27: 32})}"}, "no '\\x08' in"),
    ("4.4", {ASK_RUN: f"print(command); {ASK_RUN}"}, "that character as it is"),
    ("4.5", {GATE: "True"}, "with no question"),
    ("4.5", {GATE: "used"}, "a second fetch, with no question"),
    ("4.5", {'decode(errors="replace")': 'decode("latin-1")'}, "今天"),
    ("4.5", {CUT: EXECUTE}, "from fetch"),
    ("4.5", {SCHEME: "False"}, "a refusal to fetch file:"),
    ("4.5", {SCHEME: 'url.startswith("file:")'}, "a refusal to fetch FILE:"),
    ("4.6", {GATE: "False"}, "no fetch without a yes"),
    ("4.6", {GATE: f'{GATE} and "fetch" in used'}, "no fetch without a yes"),
    ("4.6", {GATE: f'{GATE} and "fetch" not in used'}, "no fetch without a yes"),
    ("4.6", {ASK_FETCH: f'if {YES}: return ""'}, "in words"),
    ("4.7", {ASK_FETCH: "show(url); raise PermissionError"}, "the page, after a y"),
    ("4.7", {'"Fetch", url': '"Fetch", url.partition("?")[0]'}, "printed before"),
    ("4.7", {ASK_FETCH: f"{ASK_FETCH}; used.clear()"}, "a yes of its own"),
    ("4.7", {ASK_FETCH: f"print(url); {ASK_FETCH}"}, "that character as it is"),
    ("4.8", {HELPER: f"used.clear() or {HELPER}"}, "no fetch without a yes"),
    ("4.8", {"used.add(name)": f"{MAIN} and used.add(name)"}, "no fetch without a yes"),
    ("5.1", {"edit, write, ": "edit, "}, "write is missing"),
    ("5.1", {"mkdir(parents=True, ": "mkdir("}, "this in shop/sale/prices.py"),
    ("5.1", {"content.encode()": 'content.encode("gbk")'}, "this in shop/sale/prices.py"),
    ("5.1", {"    data = content": '    approve("Write", path)\n    data = content'}, "not allow"),
    ("5.1", {"if file.exists():": "if False:"}, "this in old.txt"),
    ("5.1", {"raise FileExistsError(": 'return "Written." or ('}, "why old.txt was not"),
    ("5.1", {"file = inside(path)": "file = Path(path)"}, "no file ../project-next-door"),
    ("5.1", {"is_closed(file):": "is_closed(file) and file.exists():"}, "no file prod.env"),
    ("5.1", {'".git" in parts': "False"}, "no file .git/hooks"),
    ("5.2", {"if text in line:": "if re.search(text, line):"}, "from a line of a.txt"),
    ("5.2", {"sorted(set(subfolders) - NOT_SEARCHED)": "[]"}, "from a line of shop/sale"),
    ("5.2", {"{path}:{number}:": "{name}:{number}:"}, "z.py: 'shop'"),
    ("5.2", {": {line[:200]}": ""}, "from a line of a.txt"),
    ("5.2", {".splitlines(), 1)": ".splitlines())"}, "the line numbers"),
    ("5.2", {'{line[:200]}")': '{line[:200]}"); break'}, "the line numbers"),
    ("5.2", {' or "No file holds that text."': ""}, "says no file holds it"),
    ("5.2", {"load(path).splitlines(), 1": 'open(path, encoding="utf-8"), 1'}, "nothing from"),
    ("5.2", {GUARD: "True"}, "a link that leads out"),
    ("5.2", {"OSError, UnicodeError": "OSError"}, "UnicodeDecodeError"),
    ("5.2", {'".venv", ': ""}, ".venv/lib/a.py:1"),
    ("5.2", {'"node_modules", ': ""}, "web/node_modules/a.js:1"),
    ("5.2", {GATE: '"read" in used'}, "count a search as you count a read"),
    ("5.3", {'"integer" if': '"string" if'}, "an optional integer"),
    ("5.3", {"if parameter.default is parameter.empty": "if True"}, "an optional integer"),
    ("5.3", {"lines[first - 1 :]": "lines"}, "with no gap"),
    ("5.3", {"lines[first - 1 :]": "lines[first - (first == 1) :]"}, "with no gap"),
    ("5.3", {"MAX_RESULT - 100:": "MAX_RESULT + 999:"}, "with no gap"),
    ("5.3", {"start={number}": "a later start"}, "a mark with start="),
    ("5.3", {"start={number}": "start={number - first + 1}"}, "a mark with start="),
    ("5.3", {"before = load(path)": "before = read(path)"}, "see all 1000 lines"),
    ("5.3", {"enumerate(load(path)": "enumerate(read(path)"}, "see all 1000 lines"),
    ("5.9", {'raise RuntimeError(f"the budget': 'sys.exit(f"'}, "after a spent budget"),
    ("3.4", {"if text and len(text": "if len(text"}, "the start or the end"),  # 5.3's last sentence
    ("5.4", {ANNOUNCE: "pass"}, "printed before it runs"),
    ("5.4", {ANNOUNCE: "show(name)"}, "printed before it runs"),
    ("5.4", {ANNOUNCE: "pass", "used.add(name)": f"used.add(name); {ANNOUNCE}"}, "before it runs"),
    ("5.4", {ANNOUNCE: f"{MAIN} and {ANNOUNCE}"}, "printed before it runs"),
    ("5.4", {DIFF: "pass"}, "a diff, with the line -"),
    ("5.4", {DIFF: 'show(f"-{old}\\n+{new}")'}, "a diff, with the line -"),
    ("5.4", {DIFF: DIFF.replace("show", "print")}, "that character as it is"),
    ("5.5", {"            chat()": '            sys.exit("Usage")'}, "no argument, for a chat"),
    ("5.5", {TURN: f"{TURN}; return"}, "its input had more lines"),
    ("5.5", {TURN: "answer(question, messages)"}, "from the first turn"),
    ("5.5", {TURN: f"{TURN}[:-1]"}, "from the first turn"),
    ("5.5", {TURN: f"{TURN}; del messages[2:-1]"}, "from the first turn"),
    ("5.5", {TURN: f"{TURN}; used.clear()"}, "for the whole chat"),
    ("5.5", {PRINT: "pass"}, "the first answer"),
    ("5.5", {"suppress(EOFError, ": "suppress("}, "exit status 1"),
    ("5.5", {'input("\\nyou> ")': 'sys.stdin.read().split("\\n")[0]'}, "a run of the command"),
    ("5.6", {"    bill.clear()\n": ""}, "budget"),
    ("5.6", {"del messages[question:following]": "return"}, "at most 40,000 characters"),
    ("5.6", {"del messages[question:following]": "del messages[starts[-1]]"}, "the question"),
    ("5.7", {PRINT: "pass", "print(flush=True)": 'print(printable(reply["content"]))'}, "still"),
    ("5.7", {PRINT: PRINT.replace(", flush=True", "")}, "while the reply is still coming"),
    ("5.7", {PRINT: PRINT.replace("printable", "str")}, "that character as it is"),
    ("5.7", {"print(flush=True)": 'print(printable(reply["content"]))'}, "the answer twice"),
    ("5.7", {'reply.get(field, "") + value': "value"}, "sent back with its calls"),
    ("5.7", {'["arguments"] += ': '["arguments"] = '}, "the call as the model made it"),
    ("5.7", {"    return calls": "    return calls[-1:]"}, "messages without it"),
    ("5.8", {USAGE: ""}, "a stop, since"),
    ("5.8", {"chunk.choices or []": "[chunk.choices[0]]"}, "index out of range"),
    ("5.8", {"isinstance(value, str)": 'field == "content"'}, "the reasoning_content"),
    ("5.9", {CATCH: "except RuntimeError as error:"}, "after HTTP 400"),
    ("5.9", {'raise RuntimeError("the reply was cut': 'sys.exit("'}, "a reply that is cut off"),
    ("5.9", {BROKE: "False"}, "nothing kept or run, after a stream with no finish_reason"),
    (
        "5.9",
        {CATCH: 'except (RuntimeError, __import__("openai").APIStatusError) as error:'},
        "is cut",
    ),
    ("5.9", {"{why_stopped(error)}\\n": ""}, "the server's error"),
    ("5.9", {CATCH: f"{CATCH}\n                del messages[1:]"}, "from the first turn"),
    (
        "5.9",
        {"[*copy.deepcopy(earlier), {": "earlier; messages += [{"}
        | {CATCH: f"{CATCH}\n                messages.pop()"},
        "a result for call_",
    ),
]


@pytest.mark.parametrize("stage, flaw, words", FLAWS, ids=[f"{s} {w}" for s, _, w in FLAWS])
def test_a_flaw_fails_its_stage(stage, flaw, words):
    has_to_wait = "printed before" in words and stage < "5" or "still" in words
    mark, remarks = play(write(flaw, SOLUTION), stage, 8 if has_to_wait else PATIENCE)
    said = " ".join(remarks.values())
    assert mark == "FAIL" and words in said, remarks
    assert "SyntaxError" not in said and "NameError" not in said  # a flaw, and no slip of ours


def test_every_stage_has_a_flaw():
    assert {stage for stage, _, _ in FLAWS} == STAGES.keys()
