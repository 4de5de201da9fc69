"""Check what compaction costs: python tests/benchmarks/cost.py

The model is scripted and the unit is characters, so every run gives the same figures. It exits 1
if a target is missed. docs/reference/measurements.md has the method.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import agent  # noqa: E402
from lessons.cache import Meter  # noqa: E402
from lessons.compaction import Compactor  # noqa: E402
from lessons.compaction.summary import REQUEST  # noqa: E402
from lessons.scripted import ScriptedModel, call  # noqa: E402

BUDGET = 60_000


@dataclass
class Task:
    name: str
    reads: int  # in each turn
    turns: int = 1
    planned: bool = False  # it loads a skill first, and updates a plan at every tenth read
    rival: float | None = None  # LangChain's cost, as a share of the cost with no compaction


TASKS = [
    Task("40 reads", 40, rival=379 / 546),
    Task("120 reads", 120, rival=1197 / 3573),
    Task("400 reads", 400),
    Task("120 reads, a plan, a skill", 120, planned=True),
    Task("30 turns of 4 reads", 4, turns=30),
    Task("100 turns of talk", 0, turns=100),
]


def prose(subject, length):
    return "".join(f"{subject}, line {n}: some words to read.\n" for n in range(200))[:length]


def run_calls(calls):
    for each in calls:
        length = {"read_file": 4000, "load_skill": 8000, "update_plan": 400}
        text = prose(each["id"], length[each["function"]["name"]])
        yield json.dumps({"ok": True, "result": text})


def script(task):
    for turn in range(task.turns):
        if task.planned:
            yield call("load_skill", name="review") | {"id": "skill"}
        for n in range(turn * task.reads, (turn + 1) * task.reads):
            if task.planned and n % 10 == 0:
                yield call("update_plan", steps=prose("Step", 400)) | {"id": f"plan_{n}"}
            yield call("read_file", path=f"src/module_{n}.py") | {"id": f"call_{n:08}"}
        yield prose(f"Answer {turn}", 2000)


def play(task, budget):
    """Return the meter, the size of each request, and for each step which results went whole."""
    replies = script(task)
    messages, sizes, wholes = [], [], []

    def respond(sent):
        sizes.append(len(agent.as_text(sent)))
        if sent[-1]["content"] == REQUEST:
            return prose(f"Summary {len(sizes)}", 1500)
        texts = {message["content"] for message in sent}
        wholes.append([m["content"] in texts for m in messages if m["role"] == "tool"])
        return next(replies)

    def model(sent, **_):
        return ScriptedModel(respond)(sent)

    meter = Meter(model, show=lambda line: None)
    ask = Compactor(meter, budget) if budget else meter
    for turn in range(task.turns):
        question = f"Question {turn}: review the next files."
        agent.run_agent(question, ask=ask, messages=messages, run_calls=run_calls, max_steps=999)
    return meter, sizes, wholes


def measure(task):
    """Return a row of the table, and the targets that were missed."""
    plain, _, _ = play(task, None)
    ours, sizes, wholes = play(task, BUDGET)
    whole = mean(map(sum, wholes))
    targets = {
        "fresh text at most 1.5 times": ours.fresh <= 1.5 * plain.fresh,
        "a lower cost": ours.cost < (task.rival or 1) * plain.cost,
        "within the budget": max(sizes) <= BUDGET,
        "the three newest whole": all(all(step[-3:]) for step in wholes),
        "five whole on average": whole >= 5 or not task.reads,
    }
    row = [
        task.name,
        f"{plain.fresh / 1000:,.0f}",
        f"{ours.fresh / 1000:,.0f} ({ours.fresh / plain.fresh:.2f})",
        f"{plain.cost / 1000:,.0f}",
        f"{ours.cost / 1000:,.0f}",
        f"{task.rival * plain.cost / 1000:,.0f}" if task.rival else "",
        f"{whole:.1f}",
        str(len(sizes) - len(wholes)),
    ]
    return f"| {' | '.join(row)} |", [name for name, met in targets.items() if not met]


def main(tasks):
    print(
        "| Task | Fresh, plain | Fresh, compacted (times) | Cost, plain | Cost, compacted "
        "| Cost to beat | Whole results | Summaries |"
    )
    status = 0
    for task in tasks:
        row, missed = measure(task)
        print(row)
        if missed:
            print(f"Missed: {', '.join(missed)}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(TASKS))
