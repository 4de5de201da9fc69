"""Together: instructions, a plan, a subagent, a skill, an edit and a note, in one task."""

import importlib.util
from pathlib import Path

from lessons import together
from lessons._demos import briefly, heading, say, write_files
from lessons.scripted import ScriptedModel, call

NOTICE = """
To the loop, the plan, the subagent, the skill and the note were all just calls. Each page gave only
its tools and its paragraph of the prompt, and so can a page of yours.
"""

FILES = {
    "AGENTS.md": "Every change gets a line in CHANGES.md.\n",
    "shop/delivery.py": "FREE_FROM = 99\n",
    "skills/changes/SKILL.md": """---
description: How to write a line for CHANGES.md.
---
Say what a customer will notice. Name no file.""",
}
TASK = "Make delivery free from 59. And remember: all our prices are in yuan."
PLAN = """{"steps": [{"text": "Find the threshold, and change it", "status": "%s"},
{"text": "Add a line to CHANGES.md", "status": "%s"}]}"""


def play() -> None:
    write_files(FILES)
    folders = [Path("skills")] if importlib.util.find_spec("yaml") else []
    if not folders:
        print("The skill is left out, so its call fails. To see it: python -m pip install PyYAML")

    model = ScriptedModel(
        call("update_plan", PLAN % ("doing", "todo")),
        call("delegate", task="Where is the threshold for free delivery set?"),
        call("search", text="FREE"),  # this reply and the next are the subagent's
        "It is FREE_FROM, in shop/delivery.py.",
        call("edit", path="shop/delivery.py", old="= 99", new="= 59"),
        call("load_skill", name="changes"),
        call("edit", path="CHANGES.md", old="", new="- Delivery is free from 59 yuan.\n"),
        call("remember", fact="All prices are in yuan."),
        call("update_plan", PLAN % ("done", "done")),
        "Delivery is now free from 59 yuan, and CHANGES.md says so.",
    )
    heading("AGENTS.md is in the prompt. The search is the subagent's, in messages of its own")
    say("AGENTS.md", FILES["AGENTS.md"])
    say("user", TASK)
    say("model", together.work(TASK, model, folders, run_calls=briefly))
