"""Show the answer while the model is still writing it.

Problem: a long reply leaves the screen empty until its last word is written.
Idea:    streaming is only another way to ask. Report each piece as it comes, then hand the loop
         the whole reply (fragments.py builds it). There is no second loop.
Try:     python -m lessons.streaming --quiet "What is 1234 * 5678? Then explain it at length."
Watch:   a pause while the call streams in and runs, then the text. Reasoning goes to stderr.
"""

import argparse
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import agent
from agent import AgentError, Json
from lessons.streaming.fragments import Reply
from lessons.streaming.printer import Printer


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

    def run_observed(calls: list[Json]) -> Iterator[str]:
        for call in calls:
            observe("call", call)
        for call, result in zip(calls, run_calls(calls), strict=True):
            observe("result", {"tool_call_id": call["id"], "content": result})
            yield result

    try:
        send = ask or agent.connect(model)
        answer = agent.run_agent(
            question,
            ask=lambda messages: _gather(send(messages, stream=True), observe),
            run_calls=run_observed,
            **options,
        )
    except BaseException as error:  # Ctrl-C too
        observe("error", error)
        raise
    observe("end", answer)
    return answer


def _gather(response: Any, observe: Callable[[str, Any], None]) -> Json:
    """Report the stream piece by piece, and return it in the shape of an ordinary response."""
    reply = Reply()
    whole: Json = {}
    for delta in _deltas(response, reply, whole):
        if reasoning := delta.get("reasoning_content") or delta.get("reasoning"):
            observe("reasoning", str(reasoning))
        if delta["content"]:
            observe("text", delta["content"])
        for fragment in delta.get("tool_calls") or []:
            observe("fragment", fragment)
    observe("reply", reply.message)
    return whole


def _deltas(response: Any, reply: Reply, whole: Json) -> Iterator[Json]:
    finished, chunk = None, None
    try:
        for chunk in _chunks(response):
            whole.update({key: value for key, value in chunk.items() if value is not None})
            for choice in (chunk.get("choices") or [])[:1]:  # a chunk may hold only the usage
                finished = choice.get("finish_reason") or finished or "message" in choice and "stop"
                delta = {"content": "", **(choice.get("delta") or choice.get("message") or {})}
                if not isinstance(delta["content"], str):  # null, or a list of parts
                    delta["content"] = "".join(p.get("text", "") for p in delta["content"] or [])
                reply.add(delta)
                yield delta
    except Exception as error:  # an error event, a bad data line, a cut connection, an odd shape
        raise _broken(getattr(error, "body", None) or getattr(error, "doc", str(error))) from None
    if not finished:  # half an answer must not pass for a whole one
        raise _broken(chunk or "nothing came")
    whole["choices"] = [{"message": reply.message, "finish_reason": finished}]


def _chunks(response: Any) -> Iterator[Any]:
    if isinstance(response, dict):  # --demo: a whole reply is a stream of one chunk
        yield response
    elif response.headers.get("content-type", "").startswith(("application/json", "text/html")):
        yield json.loads(response.http_response.read())  # the server did not stream
    else:
        from openai import Stream

        with response.parse(to=Stream[object]) as stream:  # plain dicts, just as they came
            yield from stream


def _broken(detail: object) -> AgentError:
    said = agent.cut(agent.printable(json.dumps(detail, ensure_ascii=False)))
    return AgentError(f"The stream ended early: {said}\nTry again, or check OPENAI_BASE_URL.")


def _run(question: str, ask: Callable[..., Any], args: argparse.Namespace) -> None:
    stream_agent(question, Printer(), ask=ask, max_steps=args.max_steps)


def main() -> int:
    return agent.main(run=_run, parser=argparse.ArgumentParser(description="Stream an answer."))
