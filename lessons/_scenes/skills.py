"""Skills: the model is sent a list of instructions by name, and loads only the one it needs."""

from pathlib import Path

import agent
from agent import Json
from lessons import skills
from lessons._scenes import bars, heading, narrated, say, write_files
from lessons.scripted import ScriptedModel, call

NOTICE = """
The prompt held one line for each skill. The model chose by the description, and the body came as
an ordinary tool result. The bodies of the other skills were never sent, so they cost nothing.

A skill is text, not code. The price of the saving is one more step, to load it.
"""

# Each skill's description and first rule. A real one goes on for pages, so the rest is padding.
_SKILLS = {
    "commit-message": ("How we word a commit message.", "Begin with a verb, such as Add or Mend."),
    "code-review": ("What to check in a pull request.", "Read the tests first."),
    "database-change": ("How to change a table safely.", "Add a column before you use it."),
    "release-notes": ("How we write release notes.", "Put what breaks at the top."),
    "translation": ("Our terms in English and Chinese.", "Leave commands as they are."),
}
_PADDING = "(padding, in place of more rules)\n" * 120


def _size(messages: list[Json]) -> int:
    return len(agent.as_text(messages))


def play() -> None:
    files = {}
    for name, (description, rule) in _SKILLS.items():
        front_matter = f"---\nname: {name}\ndescription: {description}\n---\n"
        files[f"skills/{name}/SKILL.md"] = f"{front_matter}{rule}\n{_PADDING}"
    write_files(files)

    heading(f"There are {len(files)} skills on disk. This is all that the prompt says of them")
    listing = skills.register([Path("skills")])
    say("system", listing)

    heading("The model loads the one that fits")
    question = "Write a commit message: the login page has a logo now."
    say("user", question)
    model = ScriptedModel(call("load_skill", name="commit-message"), "Add a logo to the login page")
    messages = [{"role": "system", "content": listing}]
    answer = agent.run_agent(question, messages=messages, ask=model, run_calls=narrated(most=6))
    say("model", answer)

    heading("The size of a request's messages, in characters")
    everything = [{"role": "system", "content": "\n".join(files.values())}, messages[1]]
    sizes = {
        "step 1: names and descriptions": _size(model.requests[0]["messages"]),
        "step 2: those, and one body": _size(model.requests[1]["messages"]),
        "any step, if all bodies were sent": _size(everything),
    }
    bars(sizes)
