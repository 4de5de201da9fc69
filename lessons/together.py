"""A small Claude Code: five pages, joined in one call of the loop.

Problem: coder, memory, plan, skills and subagent each show one idea. A real agent has them all.
Idea:    each of them is only some tools and a paragraph of the prompt. Its `register` puts the
         tools into agent.py's tables, and returns the paragraph. So they join like a list.
Try:     python -m lessons.together --demo        (no key)
         python -m lessons.together "Make the tests pass"        (edits this folder)
         python -m lessons.together --skills .claude/skills "Write the release notes"
Watch:   `work` below. The loop has not changed since agent.py, and knows of none of the five.

Copy this file to start a project of your own. In `work`, other pages join in one of three ways.
`ask` sends the messages to the model, and `run_calls` runs the calls in its reply.

    tools and a paragraph     from lessons import retrieval
                              paragraphs.append(retrieval.register(Path("docs")))
    a wrapper around `ask`    from lessons.bill import Bill, Prices
                              ask = Bill(ask, Prices(fresh=1, cached=0.1, output=4), limit=0.5)
    another `run_calls`       from lessons.parallel import run_parallel
                              work(task, ask, run_calls=run_parallel)

Left out: a chat, and undo (commit first). A COMMAND THAT YOU APPROVE IS NOT CONFINED, unless you
add sandbox.register() to the paragraphs.
"""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import agent
from agent import Ask
from lessons import coder, demo_of, memory, plan, skills, subagent
from lessons._shared.safety.consent import failing_if_unanswered
from lessons._shared.tables import temporary_tools
from lessons._shared.terminal import show_answer


def work(task: str, ask: Ask, skill_folders: Iterable[Path] = (), **options: Any) -> str:
    """Do a task in the current folder. The options are run_agent's max_steps and run_calls."""

    def register() -> list[str]:
        return [
            coder.register(),  # search, read, edit, run
            memory.register(),  # remember; its paragraph holds AGENTS.md and MEMORY.md
            plan.register(),  # update_plan
            skills.register(skill_folders),  # load_skill; with no skills, the paragraph is empty
            # delegate. A subagent is a run of its own, so it needs `ask`. Ours is read-only.
            subagent.register(["search", "read"], ask=ask, **options),
        ]

    with temporary_tools(register) as paragraphs:  # afterward, the tables are as they were
        prompt = "\n\n".join(each for each in paragraphs if each)
        messages = [{"role": "system", "content": prompt}]

        # Offer all that is in the tables by now, but not web_search. A web page could give the
        # model instructions, and a query could carry your files out: see injection.py.
        tools = [name for name in agent.TOOL_FUNCTIONS if name != "web_search"]
        return agent.run_agent(task, ask=ask, messages=messages, tools=tools, **options)


@failing_if_unanswered()  # the exit status is 1 if a question found nobody there
def _run(task: str, ask: Ask, args: argparse.Namespace) -> None:
    show_answer(work(task, ask, args.skills, max_steps=args.max_steps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Work on this folder's code, with five lessons.")
    skills.add_flags(parser)
    parser.set_defaults(max_steps=30)
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("together")))
