"""Show the answer while the model is still writing it.

Problem: a long reply leaves the screen empty until its last word is written.
Idea:    streaming is only another way to ask. Report each piece as it comes, then hand the loop
         the whole reply. There is no second loop.
Try:     python -m lessons.streaming --quiet "What is 1234 * 5678? Then explain it at length."
Watch:   a pause while the call streams in and runs, then the text. Reasoning goes to stderr.

With stream=True, the server sends many small chunks. Each holds a "delta": the next bit of the
reply. These three add up to {"content": "It is 42."}:

    {"choices": [{"delta": {"content": "It is"}}]}
    {"choices": [{"delta": {"content": " 42."}}]}
    {"choices": [{"delta": {}, "finish_reason": "stop"}]}

Next, deltas.py takes them out of the stream, fragments.py adds them up, and printer.py shows them.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import agent
from agent import Json
from lessons.streaming.deltas import Deltas
from lessons.streaming.fragments import Reply
from lessons.streaming.printer import Printer
from lessons.streaming.thinking import Thinking


def stream_agent(
    question: str,
    observe: Callable[[str, Any], None],
    *,
    model: str | None = None,
    ask: Callable[..., Any] | None = None,
    run_calls: Callable[[list[Json]], Iterable[str]] = agent.run_calls,
    **options: Any,
) -> str:
    """Do what `run_agent` does, and call `observe(kind, data)` as each thing happens.

    While a reply comes: "reasoning", "text", "fragment". Once it is whole: "reply", every "call",
    every "result". Last of all, one "end" or "error". docs/lessons.md describes the data.
    """

    def ask_streaming(messages: list[Json], **offered: Any) -> Json:
        stream = send(messages, stream=True, **offered)
        return _gather(stream, observe)

    def run_observed(calls: list[Json]) -> Iterator[str]:
        for call in calls:
            observe("call", call)
        for call, result in zip(calls, run_calls(calls), strict=True):
            observe("result", {"tool_call_id": call["id"], "content": result})
            yield result

    try:
        send = ask or agent.connect(model)
        answer = agent.run_agent(question, ask=ask_streaming, run_calls=run_observed, **options)
    except BaseException as error:  # Ctrl-C too
        observe("error", error)
        raise
    observe("end", answer)
    return answer


def _gather(stream: Any, observe: Callable[[str, Any], None]) -> Json:
    """Report the stream piece by piece, and return it in the shape of an ordinary response."""
    deltas = Deltas(stream)
    reply = Reply()
    thinking = Thinking(observe)
    for delta in deltas:
        reply.add(delta)

        reasoning = delta.get("reasoning_content") or delta.get("reasoning")
        if reasoning:
            observe("reasoning", str(reasoning))
        thinking.report(delta["content"])  # as "text", unless it is between <think> tags
        for fragment in delta["tool_calls"]:
            observe("fragment", fragment)
    thinking.finish()

    message = reply.message
    observe("reply", message)
    choice = {"message": message, "finish_reason": deltas.finish_reason}
    return {**deltas.fields, "choices": [choice]}


def _run(question: str, ask: Callable[..., Any], args: argparse.Namespace) -> None:
    stream_agent(question, Printer(), ask=ask, max_steps=args.max_steps)


def _main() -> int:
    return agent.main(run=_run, parser=argparse.ArgumentParser(description="Stream an answer."))
