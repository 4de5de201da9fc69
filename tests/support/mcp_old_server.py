"""A scripted MCP server of the older kind, with a handshake. It needs no SDK, so it starts fast.

Its argument is a JSON object: "pages" of tools to list, and a "fault" to play.
It notes its process id and each request in files, in the folder where it starts.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

TOOLS = ["echo", "reply", "environment", "die", "hang", "flood"]


def listing(tool):
    plain = {"inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
    return plain | (tool if isinstance(tool, dict) else {"name": tool})


def text(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


def flood():
    while True:
        sys.stdout.write("x" * 65536)


def respond(request, pages=(TOOLS,), fault=None):
    """Return the response, or None if there is to be none."""
    params = request.get("params", {})
    match request["method"], params.get("name"):
        case "initialize", _:
            result = {
                "protocolVersion": "2025-03-26",
                "capabilities": {} if fault == "no tools" else {"tools": {}},
                "serverInfo": {"name": "old", "version": "1"},
            }
        case "tools/list", _ if fault == "endless":
            result = {"tools": [], "nextCursor": params.get("cursor", "") + "more"}
        case "tools/list", _ if fault != "no tools":
            page = len(params["cursor"]) + 1 if "cursor" in params else 0
            result = {"tools": [listing(tool) for tool in pages[page]]}
            if page + 1 < len(pages):
                result["nextCursor"] = "x" * page  # so the first cursor is empty
        case "tools/call", "reply":
            result = params["arguments"]
        case "tools/call", "environment":
            result = text(dict(os.environ))
        case "tools/call", "die":
            sys.exit("out of cheese")
        case "tools/call", "flood":
            flood()
        case "tools/call", "hang":
            return None
        case "tools/call", name if name != "refuse":
            result = text({"tool": name, "arguments": params["arguments"]})
        case _ if "id" not in request:
            return None
        case _:
            error = {"code": -32601, "message": "I do not do that"}
            return {"jsonrpc": "2.0", "id": request["id"], "error": error}
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def main(pages=(TOOLS,), fault=None):
    if fault == "stubborn":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    Path(f"{os.getpid()}.pid").touch()
    if fault in ("noisy", "crash"):
        print("\x1b[2JWelcome!", flush=True)
        print("chatter\n" * 100_000, "\x1b[31mno token", file=sys.stderr, flush=True)
    if fault == "crash" or Path("stay-down").exists():
        return
    if fault == "flood":
        flood()
    if fault == "tell-tale":
        sys.exit(f"bad token {os.environ['TOKEN']}")
    for line in sys.stdin.buffer:
        with open("requests.log", "ab") as log:
            log.write(line)
        response = respond(json.loads(line), pages, fault)
        if response and fault != "silent":
            print(json.dumps(response), flush=True)
    if fault in ("stubborn", "lingering", "silent"):
        time.sleep(60)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
