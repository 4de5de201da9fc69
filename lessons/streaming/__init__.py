"""Show the answer while the model is still writing it.

Problem: a long reply leaves the screen empty until its last word is written.
Idea:    streaming is only another way to ask. Report each piece as it comes, then hand the loop
         the whole reply. There is no second loop.
Try:     python -m lessons.streaming --quiet "What is 1234 * 5678? Then explain it at length."
Watch:   a pause while the call streams in and runs, then the text.

With stream=True, the server sends many small chunks. Each holds a "delta": the next bit of the
reply. Text comes as {"content": "It is"}, {"content": " 42."}. A call comes in fragments:

    {"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "calculate", "arguments": ""}}]}
    {"tool_calls": [{"index": 0, "function": {"arguments": '{"expression": '}}]}
    {"tool_calls": [{"index": 0, "function": {"arguments": '"6 * 7"}'}}]}

In short, with an openai `client` and a server that keeps to the rules:

    def ask(messages):
        text = ""
        calls = {}  # by index, since a reply can hold several
        request = dict(model=model, messages=messages, tools=agent.TOOL_SCHEMAS, stream=True)
        for chunk in client.chat.completions.create(**request):
            delta = chunk.choices[0].delta
            print(delta.content or "", end="", flush=True)
            text += delta.content or ""
            for part in delta.tool_calls or []:
                if part.index not in calls:  # a call's first fragment
                    function = {"name": part.function.name, "arguments": ""}
                    calls[part.index] = {"id": part.id, "type": "function", "function": function}
                calls[part.index]["function"]["arguments"] += part.function.arguments or ""
        reply = {"role": "assistant", "content": text}
        if calls:
            reply["tool_calls"] = list(calls.values())
        return {"choices": [{"message": reply}]}

    agent.run_agent("What is 6 * 7?", ask=ask)

Real servers break those rules. So below, deltas.py reads the stream and fragments.py adds it up.
Showing it is left to an "observer", a function observe(kind, data). Try print, or printer.py.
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


def streamed(ask: Callable[..., Any], observe: Callable[[str, Any], None]) -> Callable[..., Json]:
    """Return an `ask` that reports each piece as it comes, and then returns the whole response."""

    def ask_streaming(messages: list[Json], **options: Any) -> Json:
        stream = ask(messages, stream=True, **options)
        return _gather(stream, observe)

    return ask_streaming


def stream_agent(
    question: str,
    observe: Callable[[str, Any], None],
    *,
    model: str | None = None,
    ask: Callable[..., Any] | None = None,
    run_calls: Callable[[list[Json]], Iterable[str]] = agent.run_in_turn,
    **options: Any,
) -> str:
    """Do what `run_agent` does, and call `observe(kind, data)` as each thing happens.

    While a reply comes: "reasoning", "text", "fragment". Once it is whole: "reply", every "call",
    every "result". Last of all, one "end" or "error". docs/lessons.md describes the data.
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
    deltas = Deltas(stream)  # yields each delta, and raises if the stream is cut
    reply = Reply()  # adds them up
    thinking = Thinking(observe)  # tells thoughts from text
    for delta in deltas:  # each has "content" and "tool_calls", though they may be empty
        reply.add(delta)

        # Some models think aloud before they reply: in a field of its own, or in <think> tags.
        reasoning = delta.get("reasoning_content") or delta.get("reasoning")
        if reasoning:
            observe("reasoning", str(reasoning))
        thinking.report(delta["content"])  # as "text", or as "reasoning" inside those tags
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
