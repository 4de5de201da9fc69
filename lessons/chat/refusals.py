"""Get past a tool result that the provider refuses.

A provider may answer 400 to a result that is too long, or that its moderation dislikes. The result
stays in the history, so it would refuse every later request too. Here we try again without it.
If that works, the result is marked "withheld": it stays in the file, and is never sent again.
Behind a Compactor, a request that is too long never comes to this: it is compacted further.
"""

import itertools
import re
from typing import Any

from agent import AgentError, Ask, Json
from lessons._shared.terminal import tell
from lessons._shared.wire.connection import guarded
from lessons._shared.wire.sendable import sendable
from lessons.chat.going_on import unbroken

_REFUSED = r"HTTP (400|403|413|422|451)"
_IN_ITS_PLACE = '{"ok": false, "error": "the tool ran, but the provider refused its result"}'


def getting_past_refusals(ask: Ask) -> Ask:
    ask = guarded(ask)

    def ask_again_if_refused(messages: list[Json], **options: Any) -> Any:
        try:
            return ask(_view(messages, []), **options)
        except AgentError as error:
            if not re.match(_REFUSED, str(error)):
                raise
            refusal = error

        for suspects in _suspects(messages):
            try:
                response = ask(_view(messages, suspects), **options)
            except AgentError:
                continue
            for result in suspects:
                result["withheld"] = True
            said = str(refusal).splitlines()[0]
            tell(f"{said}\nGoing on without {len(suspects)} of the results.")
            return response
        raise refusal  # the results were not the cause, so none is marked

    return ask_again_if_refused


def _suspects(messages: list[Json]) -> list[list[Json]]:
    """The server does not say which it refused. Suspect the newest results, and then them all."""
    steps = []
    for role, group in itertools.groupby(messages, lambda message: message["role"]):
        results = [message for message in group if not message.get("withheld")]
        if role == "tool" and results:
            steps.append(results)
    if len(steps) < 2:
        return steps
    return [steps[-1], [result for step in steps for result in step]]


def _view(messages: list[Json], suspects: list[Json]) -> list[Json]:
    view = []
    for message in messages:
        if message["role"] == "tool" and (message.get("withheld") or message in suspects):
            call_id = message["tool_call_id"]
            message = {"role": "tool", "tool_call_id": call_id, "content": _IN_ITS_PLACE}
        view.append(message)
    return sendable(unbroken(view))
