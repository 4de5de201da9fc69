"""Show the answer while the model is still writing it.

Problem: a long reply leaves the screen empty until its last word is written.
Idea:    streaming is only another way to ask. Report each piece as it comes, then hand the loop
         the whole reply. There is no second loop.
Try:     python -m lessons.streaming --demo        (no key)
         python -m lessons.streaming --quiet "What is 1234 * 5678? Then explain it at length."
Watch:   a pause while the call streams in and runs, then the text.

Read short.py: it holds the idea, for a server that follows the protocol. Real servers often do not.
So here, deltas.py reads the stream and fragments.py adds it up. Showing it is left to an
"observer", a function observe(kind, data). Try print, or printer.py.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import agent
from agent import Ask, Json, RunCalls
from lessons import demo_of
from lessons._shared.wire.connection import guarded
from lessons.streaming.deltas import Deltas
from lessons.streaming.printer import Printer
from lessons.streaming.thinking import Thinking


def streamed(ask: Ask, observe: Callable[[str, Any], None]) -> Ask:
    """Return an `ask` that reports each piece as it comes, and then returns the whole response."""
    ask = guarded(ask)  # Ollama is asked first whether the request fits

    def ask_streaming(messages: list[Json], **options: Any) -> Json:
        return _gather(ask(messages, stream=True, **options), observe)

    return ask_streaming


def stream_agent(
    question: str,
    observe: Callable[[str, Any], None],
    *,
    model: str | None = None,
    ask: Ask | None = None,
    run_calls: RunCalls = agent.run_in_turn,
    **options: Any,
) -> str:
    """Do what `run_agent` does, and call `observe(kind, data)` as each thing happens.

    While a reply comes: "reasoning", "text", "fragment". Once it is whole: "reply", every "call",
    every "result". Last of all, one "end" or "error". docs/reference/streaming.md has the data.
    """

    def run_observed(calls: list[Json]) -> Iterator[str]:
        for call in calls:
            observe("call", call)
        for call, result in zip(calls, run_calls(calls), strict=True):
            observe("result", {"tool_call_id": call["id"], "content": result})
            yield result

    try:
        ask = streamed(ask or agent.connect(model), observe)
        answer = agent.run_agent(question, ask=ask, run_calls=run_observed, **options)
    except BaseException as error:  # Ctrl-C too
        observe("error", error)
        raise
    observe("end", answer)
    return answer


def _gather(stream: Any, observe: Callable[[str, Any], None]) -> Json:
    """Report the stream piece by piece, and return it in the shape of an ordinary response."""
    deltas = Deltas(stream)  # yields each delta, adds them up, and raises if the stream is cut
    thinking = Thinking(observe)  # tells thoughts from text
    for delta in deltas:  # each has "content" and "tool_calls", though they may be empty
        # Some models think aloud before they reply: in a field of its own, or in <think> tags.
        reasoning = delta.get("reasoning_content") or delta.get("reasoning")
        if reasoning:
            observe("reasoning", str(reasoning))
        thinking.report(delta["content"])  # as "text", or as "reasoning" inside those tags
        for fragment in delta["tool_calls"]:
            observe("fragment", fragment)
    thinking.finish()

    response = deltas.response()
    observe("reply", response["choices"][0]["message"])
    return response


def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    stream_agent(question, Printer(), ask=ask, max_steps=args.max_steps)


def main() -> int:
    parser = argparse.ArgumentParser(description="Stream an answer.")
    return agent.main(run=_run, parser=parser, demo=demo_of("streaming"))
