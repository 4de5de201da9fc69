"""Skills: the model is sent a list of instructions by name, and loads only the one it needs."""

from pathlib import Path

from lessons import skills
from lessons._demos import bars, heading, narrate_run, say, write_files
from lessons.scripted import ScriptedModel, call

NOTICE = """
The prompt held one line for each skill. The model chose by the description, and the body came as
an ordinary tool result. The bodies of the other skills were never sent, so they cost nothing.

A skill is text, not code. The price of the saving is one more step, to load it.
"""

_SKILLS = {
    "commit-message": "How we word a commit message.",
    "code-review": "What to check in a pull request.",
    "database-change": "How to change a table safely.",
    "release-notes": "How we write release notes.",
    "translation": "Our terms in English and Chinese.",
}
_BODY = "Begin with a verb, such as Add or Fix.\n" + "(padding, in place of more rules)\n" * 120


def play() -> None:
    files = {}
    for name, about in _SKILLS.items():
        files[f"skills/{name}/SKILL.md"] = f"---\nname: {name}\ndescription: {about}\n---\n{_BODY}"
    write_files(files)

    heading(f"There are {len(files)} skills on disk. This is all that the prompt says of them")
    listing = skills.register([Path("skills")])
    say("system", listing)

    heading("The model loads the one that fits")
    model = ScriptedModel(call("load_skill", name="commit-message"), "Add a logo to the login page")
    narrate_run(listing, "Write a commit message: the login page has a logo now.", model)

    heading("What each request carries for the skills, in characters")
    sizes = {
        "step 1: names and descriptions": len(listing),
        "step 2: those, and one body": len(listing + model.results[0]["result"]),
        "any step, if all bodies were sent": len("".join(files.values())),
    }
    bars(sizes)
