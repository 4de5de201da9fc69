"""Find out whether a change helped.

Problem: you reword a prompt, try one question, and it looks better. Ten others may now be worse.
Idea:    write down questions, and what a good run must do. Run them all, and count.
Try:     python -m lessons.evals --demo        (no key: the model is scripted)
         python -m lessons.evals               (twenty cases, on your model)
         python -m lessons.evals --system "Always use a tool. Answer in one sentence."
Watch:   which cases change between two tables, and the tokens. A model can answer differently
         each time, so use --repeat before you believe a small difference.

A case names the tools that must be called, and a regular expression that the answer must hold:

    {"question": "What is 6 * 7?", "calls": ["calculate"], "answer": "42"}

This file runs one case and judges it. __main__.py does that for each, and counts the passes.
"""

import re
from typing import Any, NamedTuple

import agent
from agent import AgentError, Ask, Json
from lessons._shared.wire.pairing import calls_and_results
from lessons._shared.wire.usage import read_usage

# The errors that count against the model, in agent.py's words. Any other, such as a refused key or
# a server that is down, says nothing about the model, and a score that held it would be false.
_THE_MODELS_FAULT = "|".join(
    [
        r"\ANo answer",  # it went on until the cap, sent nothing, or left a call as text
        r"(?i:truncated \([^)]*(length|token|filter|sensitive|safety|malformed))",
        r"pars(e|ing) (tool|function|input at)|tool_use_failed|invalid tool call",  # a bad call
        r"context.(length|size|window)|\AToo long|no user query found",  # the context is full
    ]
)


class Run(NamedTuple):
    faults: list[str]  # a run with none has passed
    steps: int
    tokens: int | None  # some servers do not count


def run_case(case: Json, ask: Ask, system: str, **options: Any) -> Run:
    """Put one question to a fresh agent, and judge the run."""
    messages = [{"role": "system", "content": system}]
    costs = []  # the tokens of each request, or 0 if the server did not count

    def counting_ask(messages: list[Json], **request: Any) -> Any:
        response = ask(messages, **request)
        usage = read_usage(response)
        costs.append(usage.sent + usage.output if usage else 0)
        return response

    try:  # run_agent appends to our `messages`, so afterward it holds the whole run
        answer = agent.run_agent(case["question"], messages=messages, ask=counting_ask, **options)
        faults = _judge(case, messages, answer)
    except AgentError as error:
        if not re.search(_THE_MODELS_FAULT, str(error)):
            raise
        faults = [str(error)]

    tokens = sum(costs) if all(costs) else None
    return Run(faults, len(costs), tokens)


def _judge(case: Json, messages: list[Json], answer: str) -> list[str]:
    """Check the calls as well as the answer: with no call, a right number is a lucky guess."""
    called = {call["function"]["name"] for call, _ in calls_and_results(messages)}
    faults = [f"never called {name}" for name in case.get("calls", []) if name not in called]

    # A good answer can be worded in many ways, so look only for the part that matters.
    if "answer" in case and not re.search(case["answer"], answer):
        shown = agent.cut(agent.printable(answer), 200)
        faults.append(f"no match for {case['answer']} in: {shown}")
    return faults
