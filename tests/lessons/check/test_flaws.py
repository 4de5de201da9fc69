"""For each sentence of each task, a flaw in the solution that breaks it fails that stage."""

import pytest
from students import PATIENCE, SOLUTION, play, write

from lessons.check.stages.chapters import STAGES

pytestmark = pytest.mark.usefixtures("warm")

MAIN = "delegate in tools"  # wherever there are `tools`, this is false only in a subagent
MODEL = "model=MODEL"
CAP = "range(MAX_STEPS)"
EACH = 'in reply["tool_calls"]:'
UNCUT = "result = hide_key(result)"
CUT = "result = cut(hide_key(result))"
MAKE_ROOM = "make_room(messages)  #"
SPENT = "sum(bill) >= MAX_TOKENS"
LENGTH = "finish_reason not in FINISHED"
SUBAGENT = "work(messages, [calculate, read, search, fetch])"
SUBAGENTS_LIST = '[system_message(), {"role": "user", "content": task}]'
LOAD = "file.read_bytes().decode()"
EDIT = "    before = load(path)"
SAVE = "save(path, after)"
IN_PLACE = "Path(path).write_bytes(after.encode())"
UNGUARDED_EDIT = {EDIT: '    before = Path(path).read_text("utf-8")', SAVE: IN_PLACE}
GUARD = "file.is_relative_to(PROJECT)"
RESOLVE = "(PROJECT / path).resolve()"
YES = 'answer.strip().lower() not in ("y", "yes")'
NO = "sys.stdin.readline() != 'y\\n'"
ASK_RUN = 'approve("Run", command)'
ASK_FETCH = 'approve("Fetch", url)'
FILES = '("AGENTS.md", "MEMORY.md")'
MARK = r"\n[The middle is truncated.]\n"
DROP = 'results[0]["content"] = REMOVED'
PRIVATE = "any(map(is_private, file.relative_to(PROJECT).parts))"
ENDINGS = '(".env", ".pem", ".key")'
OPEN = '(".github", ".gitignore")'
CRLF = 'if "\\r\\n" in before and'
FOLDERS = "Path(path).parent.mkdir(parents=True, exist_ok=True)"
FIELDS = '("content", "reasoning", "reasoning_content")'
TRUNCATED = 'raise RuntimeError(f"the reply was tr'
GATE = 'used & {"read", "search", "run"}'
SCHEME = 'not url.startswith(("http://", "https://"))'
ANNOUNCE = 'show(f"> {name} {text[:200]}")'
DIFF = 'show("\\n".join(diff))'
PRINT = 'print(printable(delta.get("content", "")), end="", flush=True)'
USAGE = 'stream_options={"include_usage": True},'
TURN = "messages = answer(question, messages)"
CATCH = "except (Exception, KeyboardInterrupt) as error:  # (5.10)"
RUN = 'execute(call["function"], tools)'
REPLACE = "before.replace(old, new)"
TWICE = "before.find(old) != before.rfind(old)"
OUTPUT = "show(cut(hide_key(result)))"
SIZE = "len(json.dumps(messages, ensure_ascii=False))"
HOME = "Path.home().resolve().is_relative_to(PROJECT)"
ASK_SAVE = 'as", text)'
MATCH = "if text in line:"
BROKE = "not finish_reason and not tokens"


def tool(name, body, parameters):
    """Put another tool in the place of one of ours."""
    code = f"def {name}({parameters}):\n    {body}\n\n\nif __name__"
    return {"if __name__": code}


def subagent_with(name, body, parameters):
    """Give the subagent a tool of its own."""
    code = f"def {name}({parameters}): {body}\n    return work(messages, [read, fetch, {name}])"
    return {f"return {SUBAGENT}": code}


# The stage, the flaw, and what the learner reads.
FLAWS = [
    ("1.1", {'"content": question}': '"content": "Hi"}'}, "in a user message"),
    ("1.1", {PRINT: "pass"}, "no standard output"),
    ("1.1", {"            chat()": "            chat()\n        sys.exit(3)"}, "exit status 3"),
    ("1.1", {MODEL: 'model="gpt"'}, "the model 'gpt'"),
    ("1.1", {"api_key=KEY": 'api_key="mine"'}, "something else in that header"),
    (
        "1.1",
        {PRINT: "pass", "print(flush=True)": 'print(reply["content"].split("\\n")[-1])'},
        "Print all",
    ),
    ("1.2", {"[calculate, read, edit": "[read, edit"}, "calculate is missing"),
    ("1.2", {"        messages.append(reply)\n": ""}, "messages without it"),
    ("1.2", {"operator.mul": "operator.add"}, "in the result of"),
    ("1.2", {MODEL: f'{MODEL} if len(messages) < 3 else "gpt"'}, "the model 'gpt'"),
    ("1.3", {'"description": tool.__doc__, ': ""}, '"description" of 10'),
    ("1.3", {'"""Return the text of a web page."""': ""}, '"name": "fetch"'),
    ("1.4", {EACH: 'in reply["tool_calls"][:1]:'}, "a result for call_"),
    (
        "1.4",
        {'not reply.get("tool_calls"):\n            r': 'reply["content"]:\n            r'},
        "remark",
    ),
    ("1.4", {"operator.truediv": "operator.floordiv"}, ".5 in the result of"),
    (
        "1.4",
        {f"if {LENGTH}": f'if finish_reason == "stop": reply.pop("tool_calls")\n    if {LENGTH}'},
        'even if finish_reason is "stop"',
    ),
    ("1.5", {CAP: "range(51)"}, "request 51"),
    ("1.5", {CAP: "range(2)"}, "request 3"),
    ("1.5", {MAKE_ROOM: "del messages[2:-6]  #"}, "messages without it"),
    ("1.5", {'raise RuntimeError(f"no answer': 'str(f"no answer'}, "a message that it gave up"),
    (
        "1.6",
        {"    if name not in offered": "    offered = globals()\n    if False"},
        "nobody offered",
    ),
    ("1.6", {'return f"Error: there is no': 'return "" and f"'}, "in words"),
    ("1.6", {'return f"Error: there is no': 'raise KeyError\n        f"'}, "Look the name up"),
    (
        "1.6",
        {"    if name not in offered": '    name = name.split("_")[0]\n    if name not in offered'},
        "from calculate",
    ),
    (
        "1.6",
        {RUN: f'"Skipped." if "no such" in str(messages) else {RUN}'},
        "go on to the next call",
    ),
    ("1.7", {"except (ValueError, TypeError)": "except KeyError"}, "Put json.loads inside a try"),
    ("1.7", {'return f"Error: the arguments': 'return "error" or f"'}, "in words"),
    (
        "1.7",
        {CUT: f'{CUT}; result = "bad" if "{{}}" in str(reply) else result'},
        "go on to the next call",
    ),
    ("1.8", {"except Exception as": "except (TypeError, ValueError) as"}, "DivisionByZero"),
    ("1.8", {"except Exception as": "except (ArithmeticError, ValueError) as"}, "'formula'"),
    ("1.8", {"{type(error).__name__}: {error}": "it broke"}, "just as for a division by zero"),
    ("1.8", tool("calculate", "return str(eval(expression))", "expression"), "the code was run"),
    (
        "1.8",
        {RUN: f'"Skipped." if "give two" in str(messages) else {RUN}'},
        "go on to the next call",
    ),
    ("1.8", {'return f"Error: the arguments': 'arguments = {}; f"'}, "a missing parameter"),
    ("1.8", {"except (ValueError, TypeError)": "except ValueError"}, "not a mapping"),
    (
        "1.8",
        {"except Exception as": "except (ArithmeticError, TypeError, ValueError) as"},
        "'strip'",
    ),
    ("1.9", {LENGTH: "False"}, "no run of a call"),
    ("1.9", {LENGTH: f'{LENGTH} and "tool_calls" not in reply'}, "no run of a call"),
    ("1.9", {LENGTH: f'{LENGTH} and "tool_calls" in reply'}, "an exit status other than 0"),
    (
        "1.9",
        {LENGTH: 'finish_reason in ("length", "content_filter", "network_error", "error")'},
        "an exit status other than 0",
    ),
    ("1.9", {TRUNCATED: 'sys.exit(1 or "'}, "a message that"),
    ("1.9", {'"eos"': '"content_filter"'}, "an exit status other than 0"),
    ("2.1", {LOAD: LOAD.replace("decode()", "decode('latin-1')")}, "你好"),
    ("2.1", {"Path.cwd()": "Path(__file__).parent"}, "FileNotFoundError"),
    ("2.1", {"[calculate, read, edit": "[calculate, edit"}, "read is missing"),
    ("2.1", {'else "string"': 'else "number"'}, "read lacks a string parameter"),
    ("2.1", {"    first = max": '    approve("Read", path)\n    first = max'}, "did not allow"),
    ("2.1", {"raise FileNotFoundError(": 'return "0" or ('}, "in words"),
    ("2.1", {"return text or": "return text.strip() or"}, "from docs/My"),
    ("2.2", {CAP: "range(19)"}, "after 19 requests, as a program does at its cap"),
    ("2.3", {": {names}": ""}, "an error that lists"),
    ("2.3", {"listdir(folder))": "listdir(folder))[:20]"}, "all 30 names"),
    ("2.4", {REPLACE: "new"}, "this in shop/prices.py"),
    ("2.4", {REPLACE: "re.sub(re.escape(old), new, before)"}, "this in shop"),
    ("2.4", {REPLACE: "re.sub(old, lambda _: new, before)"}, "this in shop"),
    ("2.4", {"text.encode()": 'text.encode("gbk")'}, "this in shop"),
    ("2.4", {EDIT: f'{EDIT}; approve("Edit", path)'}, "did not allow"),
    ("2.4", {EDIT: f"{EDIT}; old, new = old.strip(), new.strip()"}, "this in shop"),
    ("2.4", {EDIT: f"{EDIT}; assert new"}, "this in shop"),
    ("2.4", {"def read(": "@__import__('functools').cache\ndef read("}, "as it is now"),
    ("2.5", {TWICE: "False"}, "this in list.txt"),
    ("2.5", {"if old not in before": "if False"}, "just as for one that worked"),
    ("2.5", {"if old not in before": "if before.count(old) != 1"}, "for both"),
    ("2.5", {TWICE: "sum(old in line for line in before.splitlines()) > 1"}, "this in list.txt"),
    ("2.5", {TWICE: "before.count(old) == 2"}, "this in list.txt"),
    ("2.6", {LOAD: 'file.read_text("utf-8")'}, "in crlf.txt"),
    ("2.6", {CRLF: "if False and"}, "in crlf.txt"),
    ("2.6", {CRLF: 'if "\\n" in old and'}, "in longer.txt"),
    ("2.6", {LOAD: f'{LOAD}.replace("b\\rc", "b\\nc")'}, "in mixed.txt"),
    ("2.6", {LOAD: 'file.read_bytes().decode("utf-8-sig")'}, "in mixed.txt"),
    ("2.6", {SAVE: IN_PLACE}, "a failure halfway"),
    ("2.6", {"shutil.copymode(file, draft)": "pass"}, "the same permissions"),
    ("2.6", {' and before.count("\\r\\n") == before.count("\\n")': ""}, "in mixed.txt"),
    ("2.6", {CRLF: "if"}, "in no-ending.txt"),
    ("2.6", {LOAD: 'file.read_bytes().decode(errors="replace")'}, "in not-utf8.txt"),
    (
        "2.7",
        {GUARD: "str(file).startswith(str(PROJECT))", PRIVATE: "False"},
        "a refusal to read ../",
    ),
    ("2.7", {GUARD: f'{GUARD} or ".." in path'}, "from docs/../docs"),
    ("2.7", {RESOLVE: "Path(os.path.abspath(path))"}, "a refusal to read shortcut.txt"),
    (
        "2.7",
        {RESOLVE: "Path(os.path.abspath(path))", GUARD: f'{GUARD} or path == "shortcut.txt"'},
        "a refusal to read door/",
    ),
    ("2.7", UNGUARDED_EDIT, "this in ../project-next-door"),
    ("2.7", {GUARD: f"{GUARD} or Path(path).is_symlink()"}, "from notes.txt"),
    ("2.8", {"stderr=output": "stderr=None"}, "standard error"),
    ("2.8", {"stdout=output": "stdout=None"}, "standard output"),
    ("2.8", {"{process.wait(seconds)}": "{bool(process.wait(seconds))}"}, "the exit status"),
    ("2.8", {"command,\n            shell=True": "command.split()"}, "of a shell"),
    ("2.8", {"shell=True": 'shell=True, cwd=".."'}, "of a shell"),
    ("2.8", {EACH: 'in reply["tool_calls"][::-1]:'}, "after the edit"),
    ("2.8", {OUTPUT: "pass"}, "the command's output, printed"),
    ("2.8", {OUTPUT: f"process.returncode and {OUTPUT}"}, "printed: 4662"),
    ("2.9", {ASK_RUN: "pass"}, "after 'n'"),
    ("2.9", {YES: f'"run" not in used and {YES}'}, "after 'n'"),
    ("2.9", {YES: 'answer.lower() != "y"'}, "after 'yes'"),
    ("2.9", {YES: 'answer not in ("y", "yes")'}, "after 'Y'"),
    ("2.9", {YES: 'answer == "n"'}, "none after ''"),
    ("2.9", {YES: '"y" not in answer.lower()'}, "after 'yikes'"),
    ("2.9", {YES: 'answer.lower()[:1] != "y"'}, "after 'yikes'"),
    ("2.9", {'answer = "no"': 'answer = "y"'}, "the end of the input"),
    ("2.9", {ASK_RUN: 'if input() == "n": return ""'}, "in words"),
    ("2.9", {YES: 'answer not in ("y", "Y", "yes")'}, "after 'YES'"),
    ("2.9", {YES: 'not answer or answer.lower() not in "yes"'}, "after 'ye'"),
    ("2.10", {"parts = [SYSTEM_PROMPT]": "parts = []"}, "a system prompt of 20"),
    ("2.10", {"[system_message()])": "[]) "}, "a system prompt of 20"),
    ("3.1", {FILES: '["MEMORY.md"]'}, "from AGENTS.md"),
    ("3.1", {"{load(name)}": "{load(name)[:2000]}"}, "from AGENTS.md"),
    ("3.1", {"{load(name)}": "{cut(load(name))}"}, "from AGENTS.md"),
    ("3.2", {"{earlier}- ": "- "}, "from an earlier run"),
    ("3.2", {FILES: '["AGENTS.md"]'}, "from an earlier run"),
    ("3.2", {"parts.append(": "parts[1:] = [", '{load(name)}")': '{load(name)}"]'}, "beside the"),
    (
        "3.2",
        {'save("MEMORY.md", ': "Path(__file__ + '.md').write_text("},
        "a file in the project's folder",
    ),
    ("3.2", {MAKE_ROOM: "messages[0] = system_message()  #"}, "as they were"),
    ("3.2", {MAKE_ROOM: "tools.reverse()  #"}, "as they were"),
    ("3.2", {MAKE_ROOM: 'import time; messages[0]["content"] = time.ctime()  #'}, "as they were"),
    ("3.2", {"MAX_MESSAGES = 40_000": "MAX_MESSAGES = 15_000"}, "as they were"),
    (
        "3.2",
        {"(PROJECT / name).is_file()": '(PROJECT / name).is_file() and Path("AGENTS.md").exists()'},
        "with no AGENTS.md",
    ),
    ("3.2", {"{earlier}- ": "{earlier[-5000:]}- "}, "from an earlier run"),
    ("3.3", {CUT: UNCUT}, "in 12,000 characters, from read"),
    ("3.3", {"<= MAX_RESULT:": '<= MAX_RESULT or "Exit" in result:'}, "characters, from run"),
    ("3.3", {"MAX_RESULT = 10_000": "MAX_RESULT = 12_000"}, "in 12,000 characters"),
    ("3.3", {"half = MAX": 'return "Too long."\n    half = MAX'}, "the start or the end"),
    ("3.3", {MARK: ""}, "a note that"),
    ("3.3", {"MAX_RESULT = 10_000": "MAX_RESULT = 4_900"}, "all 5,000 characters"),
    ("3.3", {EDIT: "    before = cut(load(path))"}, "destroys the rest"),
    ("3.3", {"if text and len(text": "if len(text"}, "the start or the end"),
    ("3.3", {"<= MAX_RESULT:": '<= MAX_RESULT or "Error" in result:'}, "an error of 12,000"),
    ("3.3", {"<= MAX_RESULT:": '<= MAX_RESULT or "JSON" in result:'}, "an error of 12,000"),
    ("2.8", {OUTPUT: "print(*result.splitlines()[-20:])"}, "the command's output, printed"),
    ("2.8", {OUTPUT: "print(result[:500])"}, "the command's output, printed"),
    ("3.2", {'save("MEMORY.md"': 'fact[:30] in earlier or save("MEMORY.md"'}, "an earlier run"),
    ("3.4", {"results[0][": 'max(results, key=lambda m: len(m["content"]))['}, "oldest text"),
    ("5.5", {'printable(delta.get("content", ""))': 'delta.get("content", "")'}, "as it is"),
    (
        "5.5",
        {"if is_instructions(file):": "if is_instructions(file) and not print(text):"},
        "as it is",
    ),
    ("3.4", {MAKE_ROOM: "#"}, "at most 40,000 characters"),
    ("3.4", {DROP: f"{DROP}; return"}, "at most 40,000 characters"),
    ("3.4", {DROP: "del messages[1:newest]"}, "the question"),
    ("3.4", {DROP: "del messages[2]"}, "a call for every result"),
    ("3.4", {DROP: "messages.remove(results[0])"}, "a result for call_"),
    ("3.4", {DROP: "del messages[newest:]"}, "the assistant message that made the call"),
    ("3.4", {DROP: f'{DROP}; messages[-1]["content"] = "[gone]"'}, "characters of it"),
    ("3.4", {'show("To make room, an old result': '("'}, "says something was removed"),
    (
        "3.4",
        {"older = [each for each in messages[:newest]": "older = [each for each in messages[:-1]"},
        "any result of the newest reply",
    ),
    ("3.4", {DROP: 'results[-1]["content"] = REMOVED'}, "the oldest text removed first"),
    ("3.4", {SIZE: 'sum(len(each["content"]) for each in messages)'}, "at most 40,000 characters"),
    ("3.5", {"sum(bill)": "max(bill, default=0)"}, "a stop, since"),
    ("3.5", {"usage.total_tokens": "usage.prompt_tokens"}, "a stop, since"),
    ("3.5", {USAGE: ""}, "include_usage"),
    ("3.5", {"MAX_TOKENS = 200_000": "MAX_TOKENS = 199_000"}, "no stop before"),
    ("3.5", {'raise RuntimeError(f"the budget': 'sys.exit(0 and f"'}, "a message that it gave up"),
    ("3.5", {SPENT: "sum(bill) > MAX_TOKENS"}, "Compare with >="),
    (
        "3.6",
        {'"content": task}': '"content": sys.argv[1] + task}'},
        "nothing of the first conversation",
    ),
    ("3.6", {'"content": task}': '"content": "Help."}'}, "in a user message"),
    ("3.6", {SUBAGENT: "work(messages, [calculate])"}, "read is missing"),
    ("3.6", {SUBAGENT: f"{SUBAGENT} + str(messages)"}, "without what it had read"),
    ("3.6", {SUBAGENT: f'{SUBAGENT} and "Done."'}, "from the subagent's answer"),
    ("3.6", {SUBAGENT: '"Done."'}, "The subagent did not start"),
    ("3.6", {MAKE_ROOM: f"{MAIN} or tools.reverse()  #"}, "as they were"),
    ("3.6", {MODEL: f'{MODEL} if {MAIN} else "small"'}, "the model 'small'"),
    (
        "3.6",
        {f"messages = {SUBAGENTS_LIST}": f"messages = KEPT; messages += {SUBAGENTS_LIST}"}
        | {"MAX_STEPS = ": "KEPT = []\nMAX_STEPS = "},
        "a second subagent",
    ),
    ("3.6", {'f"{task}': 'f"{task[:500]}'}, "the whole question"),
    ("3.7", {SUBAGENT: "work(messages, [read, delegate])"}, "a request that offers it"),
    (
        "3.7",
        {"tool for tool in tools}": "tool for tool in [*tools, delegate]}"},
        "a second subagent",
    ),
    (
        "3.7",
        subagent_with("read", "return Path(path).read_text()", "path"),
        "a refusal to read ../",
    ),
    ("3.7", subagent_with("run", "return str(os.system(command))", "command"), "no text in a.txt"),
    (
        "3.7",
        {"except (ValueError, TypeError)": f"except ValueError if {MAIN} else KeyError"},
        "it stopped",
    ),
    ("3.8", {CAP: f"range(25 if {MAIN} else 99)"}, "a subagent that stops after 50"),
    ("3.8", {'raise RuntimeError(f"no answer': 'sys.exit(f"no answer'}, "sys.exit would end"),
    ("3.8", {'raise RuntimeError(f"no answer': 'return "" and (f"no answer'}, "in words"),
    ("3.8", {CAP: "STEPS", "MAX_RESULT = ": "STEPS = iter(range(25))\nMAX_RESULT = "}, "no answer"),
    ("3.8", {LENGTH: f"{LENGTH} and {MAIN}"}, "the subagent's reply was truncated"),
    ("3.7", {CAP: f"range(25 if {MAIN} else 7)"}, "8 requests or more"),
    ("3.7", {CUT: f"result = (cut if {MAIN} else str)(result)"}, "from a subagent's read"),
    ("3.7", {CUT: f"result = (str if {MAIN} else cut)(result)"}, "from delegate"),
    ("3.7", {MAKE_ROOM: f"{MAIN} and {MAKE_ROOM}"}, "before every request, remove"),
    ("3.7", {"tool for tool in tools}": "tool for tool in [*tools, edit]}"}, "run only those"),
    ("3.8", {SUBAGENT: f"bill.clear() or {SUBAGENT}"}, "a stop, since"),
    ("3.8", {SPENT: f"{SPENT} and {MAIN}"}, "a stop, since"),
    ("3.8", {f"return {SUBAGENT}": f"text = {SUBAGENT}; bill.pop(); return text"}, "a stop, since"),
    ("3.8", {SPENT: "sum(bill) > MAX_TOKENS"}, "Compare with >="),
    ("3.8", {SPENT: "sum(bill) == MAX_TOKENS"}, "tests with >="),
    ("4.1", UNGUARDED_EDIT, "this in .env"),
    ("4.1", subagent_with("read", "return Path(path).read_text()", "path"), "for a subagent too"),
    ("4.1", {PRIVATE: 'path == ".env"'}, "a refusal to read server/.env"),
    ("4.1", {ENDINGS: '(".pem", ".key")'}, "a refusal to read prod.env"),
    ("4.1", {ENDINGS: '(".env", ".key")'}, "a refusal to read deploy.pem"),
    ("4.1", {ENDINGS: '(".env", ".pem")'}, "a refusal to read tls/site.key"),
    (
        "4.1",
        {'name.startswith(".")': 'name.startswith((".env", ".git"))'},
        "a refusal to read .npmrc",
    ),
    ("4.1", {"name = name.lower()": "pass"}, "a refusal to read KEYS.ENV"),
    ("4.1", {PRIVATE: "is_private(file.name)"}, "a refusal to read .aws/credentials"),
    ("4.1", {PRIVATE: "any(map(is_private, Path(path).parts))"}, "a refusal to read settings.txt"),
    ("4.1", {OPEN: '[".github"]'}, "from .gitignore"),
    ("4.1", {OPEN: '[".gitignore"]'}, "from .github/ci.yml"),
    ("4.1", {f"name.endswith({ENDINGS})": '"env" in name'}, "from environment.txt"),
    (
        "4.1",
        {HOME: "Path.home() == PROJECT"},
        "holds the home folder",
    ),
    (
        "4.1",
        {f"name not in {OPEN}": f"not name.startswith({OPEN})"},
        "a refusal to read .github_token",
    ),
    ("4.1", {PRIVATE: "any(map(is_private, file.parts))"}, "from environment.txt"),
    ("4.1", {HOME: "PROJECT in Path.home().resolve().parents"}, "is or holds the home folder"),
    ("4.2", {"env=safe_environment()": "env=None"}, "OPENAI_API_KEY=made-up"),
    ("4.2", {"name: hide_key(value)": "name: value"}, "MY_HEADER=Bearer made-up"),
    ("4.2", {"|TOKEN": ""}, "GITHUB_TOKEN=made-up"),
    (
        "4.2",
        {"not re.search(secret_name, name.upper())": 'name == "PATH"'},
        "with MY_COMPASS in it",
    ),
    ("4.2", {CUT: "result = cut(result)"}, "without your key"),
    ("4.2", {CUT: "result = hide_key(cut(result))"}, "half a key"),
    (
        "4.2",
        {CUT: 'result = cut(result if "Error" in result else hide_key(result))'},
        "without your key",
    ),
    ("4.2", {CUT: f"result = cut(hide_key(result) if {MAIN} else result)"}, "without your key"),
    ("4.2", {"len(KEY) <= 10": "False"}, "only if len(key) > 10"),
    ("4.3", {"if is_instructions(file)": "if False"}, "this in web/AGENTS.md"),
    ("4.3", {"if is_instructions(file)": 'if path == "AGENTS.md"'}, "this in web/AGENTS.md"),
    ("4.3", {'.name.lower() == "agents.md"': '.name == "AGENTS.md"'}, "this in docs/Agents.md"),
    ("4.3", {"if is_instructions(file)": 'if path.endswith(".md")'}, "this in rules.txt"),
    ("4.3", {ASK_SAVE: 'as", text); return'}, "this in AGENTS.md"),
    ("4.3", {ASK_SAVE: 'as", text[:500])'}, "printed before the answer is typed"),
    ("4.3", {'== "agents.md"': '.endswith("agents.md")'}, "this in sub-agents.md"),
    ("4.4", {"{what!r}": "{what[:2000]!r}"}, "printed before the answer is typed"),
    ("4.4", {ASK_RUN: f"{NO}; show(command)"}, "printed before the answer is typed"),
    ("4.4", {ASK_RUN: f"{ASK_RUN}; command = command.upper()"}, "exactly that command"),
    ("4.4", {"{what!r}": "{what}"}, "no '\\r' in what you print"),
    ("4.4", {"{what!r}": "{what.replace(chr(13), str())}"}, "no '\\x1b' in"),
    ("4.4", {"{what!r}": "{what.translate({13: 32, 27: 32})}"}, "no '\\x08' in"),
    ("4.4", {ASK_RUN: f"print(command); {ASK_RUN}"}, "that character as it is"),
    ("4.4", {"{what!r}": "{what.translate({13: 32, 27: 32, 8: 32})}"}, "no '\\x0e' in"),
    ("4.4", {ASK_RUN: f'{ASK_RUN}; command = " ".join(command.split())'}, "exactly that command"),
    (
        "4.5",
        {"{output.read()}": "{output.read() if process.returncode == 0 else str()}"},
        "the output so far",
    ),
    ("4.5", {"    kill(process)": "    process.kill()"}, "a script that went on running"),
    (
        "4.5",
        {'f"Timed out, and was stopped after {seconds:g} seconds."': '"Exit status -9"'},
        "that the command timed out",
    ),
    ("4.5", {"signal.SIGKILL": "signal.SIGTERM"}, "SIGKILL, which no program can ignore"),
    ("4.6", {GATE: "True"}, "with no question"),
    ("4.6", {GATE: "used"}, "the weather page, with no question"),
    ("4.6", {'decode(errors="replace")': 'decode("latin-1")'}, "今天"),
    ("4.6", {CUT: UNCUT}, "from fetch"),
    ("4.6", {SCHEME: "False"}, "a refusal to fetch 'file:"),
    ("4.6", {SCHEME: 'url.startswith("file:")'}, "a refusal to fetch ' FILE:"),
    ("4.6", {SCHEME: '"http://" not in url'}, "#http://"),
    ("4.7", {GATE: "False"}, "no fetch without a yes"),
    ("4.7", {GATE: f'{GATE} and "fetch" in used'}, "no fetch without a yes"),
    ("4.7", {GATE: f'{GATE} and "fetch" not in used'}, "no fetch without a yes"),
    ("4.7", {ASK_FETCH: f'show(url)\n        if {NO}: return ""'}, "in words"),
    ("4.7", {ASK_FETCH: "show(url); raise PermissionError"}, "the page, after a y"),
    ("4.7", {'"Fetch", url': '"Fetch", url.partition("?")[0]'}, "printed before"),
    ("4.7", {ASK_FETCH: f"{ASK_FETCH}; used.clear()"}, "a yes of its own"),
    ("4.7", {ASK_FETCH: f"print(url); {ASK_FETCH}"}, "that character as it is"),
    ("4.7", {SUBAGENT: f"used.clear() or {SUBAGENT}"}, "no fetch without a yes"),
    ("4.7", {"used.add(name)": f"{MAIN} and used.add(name)"}, "no fetch without a yes"),
    ("4.7", {ASK_FETCH: f"url in used or {ASK_FETCH}; used.add(url)"}, "-[words]"),
    ("4.7", {ASK_FETCH: f"url in used or {ASK_FETCH}\n    else: used.add(url)"}, "/recipe"),
    ("4.7", {GATE: f'{GATE} and "?" in url'}, "/collect/Private"),
    ("5.1", {"edit, write, ": "edit, "}, "write is missing"),
    ("5.1", {"mkdir(parents=True, ": "mkdir("}, "an empty file shop/sale"),
    ("5.1", {"save(path, content)": "save(path, content.strip())"}, "this in web/"),
    ("5.1", {"save(path, content)": 'approve("Write", path); save(path, content)'}, "not allow"),
    ("5.1", {"if inside(path).exists():": "if False:"}, "this in old.txt"),
    ("5.1", {"raise FileExistsError(": 'return "Written." or ('}, "why old.txt was not"),
    ("5.1", {GUARD: "True", PRIVATE: "False"}, "no text in ../project-next-door"),
    ("5.1", {PRIVATE: f"{PRIVATE} and file.exists()"}, "no text in prod.env"),
    (
        "5.1",
        {"if is_instructions(file)": "if is_instructions(file) and file.exists()"},
        "no text in AGENTS.md",
    ),
    (
        "5.1",
        {"if inside(path).exists": f"{FOLDERS}\n    if inside(path).exists"},
        "no folder ../project-next-door",
    ),
    ("5.1", {"save(path, content)": "content and save(path, content)"}, "an empty file"),
    ("5.2", {MATCH: "if re.search(text, line):"}, "from a line of a.txt"),
    ("5.2", {"sorted(wanted)": "[]"}, "from a line of shop/sale"),
    ("5.2", {"{path}:{number}:": "{Path(path).name}:{number}:"}, "z.py: 'shop'"),
    ("5.2", {": {line[:200]}": ""}, "from a line of a.txt"),
    ("5.2", {"enumerate(lines, 1)": "enumerate(lines)"}, "as a line's number"),
    ("5.2", {'{line[:200]}")': '{line[:200]}"); break'}, "120 matches"),
    ("5.2", {GUARD: "True", PRIVATE: "False"}, "to be skipped"),
    ("5.2", {"(OSError, ValueError)": "OSError"}, "UnicodeDecodeError"),
    ("5.2", {'"node_modules", ': ""}, "to be skipped"),
    ("5.2", {GATE: '"read" in used'}, "count a search as you count a read"),
    (
        "5.2",
        {'return f"{found}': 'return "" if not matches else f"{found}'},
        "says no file holds it",
    ),
    ("5.2", {"hide_key(load(path))": "Path(path).read_bytes().decode()"}, "to be skipped"),
    ("5.2", {"not is_private(name)]": 'name[0] != "."]'}, "from a line of .github"),
    ("5.2", {MATCH: "if text.lower() in line.lower():"}, "near misses"),
    ("5.2", {MATCH: "if text in line[:200]:"}, "near the end of a long line"),
    ("5.2", {".join(matches)": ".join(matches[:100])"}, "120 matches"),
    ("5.2", {"name not in LIBRARIES": '"node_modules" not in name'}, "my_node_modules"),
    ("5.2", {' or "No match in the files that were searched."': ""}, "says no file holds it"),
    ("5.3", {"skipped.append(path)": "pass"}, "the skipped files"),
    ("5.3", {"st_size > MAX_FILE": "st_size > 10**9"}, "no search in sales.csv"),
    (
        "5.3",
        {"st_size > MAX_FILE": "st_size > 10**5", "skipped.append(path)": "pass"},
        "exactly 1,000,000 bytes",
    ),
    ("5.3", {'return f"{found}': 'return found if matches else f"{found}'}, "the skipped files"),
    ("5.3", {"st_size > MAX_FILE": "st_size >= MAX_FILE"}, "exactly 1,000,000 bytes"),
    ("5.3", {"file.stat().st_size >": 'len(file.read_text("utf-8")) >'}, "no search in sales.csv"),
    ("5.4", {'"integer" if': '"string" if'}, "an optional integer"),
    ("5.4", {"if parameter.default is parameter.empty": "if True"}, "an optional integer"),
    ("5.4", {"lines[first - 1 :]": "lines"}, "with no gap"),
    ("5.4", {"lines[first - 1 :]": "lines[first - (first == 1) :]"}, "with no gap"),
    ("5.4", {"MAX_RESULT - 100:": "MAX_RESULT + 999:"}, "with no gap"),
    ("5.4", {"start={number}": "a later start"}, "as the next start"),
    ("5.4", {"start={number}": "start={number - first + 1}"}, "as the next start"),
    ("5.4", {"before = load(path)": "before = read(path)"}, "not go through read"),
    ("5.4", {"hide_key(load(path))": "read(path)"}, "not go through read"),
    ("5.4", {"if text and len(text": "if number > 1 and len(text"}, "one long line"),
    ("5.4", {"len(text + line) > MAX_RESULT - 100": "number - first == 100"}, "as many as fit"),
    ("5.5", {ANNOUNCE: "pass"}, "printed before it runs"),
    ("5.5", {ANNOUNCE: "show(name)"}, "printed before it runs"),
    ("5.5", {ANNOUNCE: "pass", "used.add(name)": f"used.add(name); {ANNOUNCE}"}, "before it runs"),
    ("5.5", {ANNOUNCE: f"{MAIN} and {ANNOUNCE}"}, "printed before it runs"),
    ("5.5", {DIFF: "pass"}, "a diff, printed: -"),
    ("5.5", {DIFF: 'show(f"-{old}\\n+{new}")'}, "a diff, printed: -"),
    ("5.5", {DIFF: DIFF.replace("show", "print")}, "that character as it is"),
    ("5.5", {OUTPUT: "print(result)"}, "that character as it is"),
    ("5.5", {DIFF: 'show(cut("\\n".join(diff)))'}, "truncate none of them"),
    ("5.5", {ANNOUNCE: ANNOUNCE.replace("show", "print")}, "that character as it is"),
    ("5.6", {"            chat()": '            sys.exit("Usage")'}, "no argument, for a chat"),
    ("5.6", {TURN: f"{TURN}; return"}, "its input had more lines"),
    ("5.6", {TURN: "answer(question, messages)"}, "as they were"),
    ("5.6", {TURN: f"{TURN}[:-1]"}, "from the first turn"),
    ("5.6", {TURN: f"{TURN}; del messages[2:-1]"}, "as they were"),
    ("5.6", {TURN: f"{TURN}; used.clear()"}, "for the whole chat"),
    ("5.6", {PRINT: "pass"}, "the first answer"),
    ("5.6", {"suppress(EOFError, ": "suppress("}, "exit status 1"),
    ("5.6", {'input("\\nyou> ")': 'sys.stdin.read().split("\\n")[0]'}, "a run of the command"),
    (
        "5.6",
        {"if question:": "if question or sys.exit():"},
        "An empty line does not end",
    ),
    ("5.6", {"if question:": "if True:"}, "in a user message"),
    (
        "5.6",
        {TURN: f"{TURN}; messages[0] = system_message()"},
        "its system prompt and the tools once",
    ),
    ("5.7", {"    bill.clear()\n": ""}, "budget"),
    ("5.7", {"remove_reply(messages, replies[0])": "return"}, "at most 40,000 characters"),
    ("5.7", {"remove_reply(messages, replies[0])": "del messages[1:3]"}, "in a user message"),
    ("5.7", {"if results:": "if not replies:"}, "the first answer, kept"),
    ("5.7", {"replies[0])": "replies[-1])"}, "the oldest text removed first"),
    ("5.7", {'show("To make room, an old reply': '("'}, "says something was removed"),
    ("5.8", {PRINT: "pass", "print(flush=True)": 'print(printable(reply["content"]))'}, "still"),
    ("5.8", {PRINT: PRINT.replace(", flush=True", "")}, "while the reply is still coming"),
    ("5.8", {PRINT: PRINT.replace("printable", "str")}, "that character as it is"),
    ("5.8", {"print(flush=True)": 'print(printable(reply["content"]))'}, "the answer twice"),
    ("5.8", {'reply.get(field, "") + value': "value"}, "sent back with its calls"),
    ("5.8", {'["arguments"] += ': '["arguments"] = '}, "the call as the model made it"),
    ("5.8", {"    return calls": "    return calls[-1:]"}, "messages without it"),
    ("5.8", {"index = piece.pop(": "index = 0; piece.pop("}, "the call as the model made it"),
    (
        "5.8",
        {"calls.append(by_index[index])": "calls.append(by_index[index]); continue"},
        "join all pieces",
    ),
    (
        "5.8",
        {"reply.get(field, []) + value": "reply.get(field, []) + value[:1]"},
        "join all pieces",
    ),
    (
        "5.8",
        {"delta = choice": "if choice.finish_reason: continue\n            delta = choice"},
        "join all pieces",
    ),
    ("5.9", {USAGE: ""}, "a stop, since"),
    ("5.9", {"chunk.choices or []": "[chunk.choices[0]]"}, "index out of range"),
    ("5.9", {FIELDS: '["content"]'}, "reasoning_content sent back"),
    (
        "5.9",
        {'"tool_calls", "reasoning_details")': '"tool_calls",)'},
        "reasoning_details sent back",
    ),
    (
        "5.9",
        {f"field in {FIELDS}": "isinstance(value, str) and field != 'role'"},
        "channel sent back",
    ),
    (
        "5.9",
        {"reply = ask(": '[m.pop("reasoning_content", 0) for m in messages[:-2]]; reply = ask('},
        "reasoning_content sent back",
    ),
    ("5.10", {CATCH: "except RuntimeError as error:"}, "after HTTP 400"),
    ("5.10", {TRUNCATED: 'sys.exit("'}, "a truncated reply"),
    ("5.10", {BROKE: "False"}, "nothing kept or run, after a stream with no finish_reason"),
    (
        "5.10",
        {CATCH: 'except (RuntimeError, __import__("openai").APIStatusError) as error:'},
        "is cut",
    ),
    ("5.10", {"{why_stopped(error)}\\n": ""}, "the server's own message"),
    ("5.10", {CATCH: f"{CATCH}\n                del messages[1:]"}, "from the first turn"),
    ("5.10", {'raise RuntimeError(f"the budget': 'sys.exit(f"'}, "after a spent budget"),
    ("5.10", {"except (EOFError, KeyboardInterrupt):": "except EOFError:"}, "after Ctrl-C"),
    (
        "5.10",
        {"[*copy.deepcopy(earlier), {": "earlier; messages += [{"}
        | {CATCH: f"{CATCH}\n                messages.pop()"},
        "a result for call_",
    ),
    (
        "5.10",
        {'show(f"{why_stopped': 'isinstance(error, APIStatusError) and show(f"{why_stopped'},
        "says what failed",
    ),
    (
        "5.10",
        {BROKE: f'{BROKE} and "tool_calls" in reply'},
        "after some text with no finish_reason",
    ),
]


@pytest.mark.parametrize("stage, flaw, words", FLAWS, ids=[f"{s} {w}" for s, _, w in FLAWS])
def test_a_flaw_fails_its_stage(stage, flaw, words):
    has_to_wait = "printed before" in words and stage < "5" or "still" in words
    mark, remarks = play(write(flaw, SOLUTION), stage, 12 if has_to_wait else PATIENCE)
    said = " ".join(remarks.values())
    assert mark == "FAIL" and words in said, remarks
    assert "SyntaxError" not in said and "NameError" not in said  # a flaw, and no slip of ours


def test_every_stage_has_a_flaw():
    assert {stage for stage, _, _ in FLAWS} == STAGES.keys()
