"""Recording is an `ask` around the real one, which keeps each response."""

from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Ask, Json
from lessons._shared.terminal import show_answer
from lessons.replay import file


def record(
    path: Path,
    question: str,
    ask: Ask,
    model: str,
    tools: list[str],
    max_steps: int,
    prompt: str,
) -> None:
    """Run the agent and show its answer. However the run ends, save it."""
    messages: list[Json] = [{"role": "system", "content": prompt}]
    responses: list[Json] = []
    recording: Json = {
        "version": file.VERSION,
        "model": model,
        "max_steps": max_steps,
        "ending": {"status": file.STOPPED, "text": "The recorded run was interrupted here."},
        "messages": messages,
        "tools": [],
        "responses": responses,
    }

    def recording_ask(messages: list[Json], tools: list[Json]) -> Any:
        recording["tools"] = tools
        # Save first, so that a bad path is found before you have paid. An indent would be slow.
        file.save(path, recording, indent=None)
        response = ask(messages, tools=tools)
        responses.append(response)
        return response

    try:
        answer = agent.run_agent(
            question, ask=recording_ask, messages=messages, tools=tools, max_steps=max_steps
        )
        recording["ending"] = {"status": file.ANSWERED, "text": answer}
        show_answer(answer)
    except AgentError as error:
        if error.status in (file.FAILED, file.CAPPED):
            recording["ending"] = {"status": error.status, "text": str(error)}
        raise
    finally:
        if len(messages) > 1:  # a run that was refused at the start leaves no file
            file.save(path, recording)
            agent.trace(f"Saved the run in {path}")
