"""The rule that every history must keep: each call is followed by its result.

The results of a reply's calls come straight after it, one each, in any order.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ValidationError


class BadHistory(ValueError):
    """Its text names the message at fault, counting from 1."""


class NoResult(BadHistory):
    def __init__(self, text: str, call_id: str) -> None:
        super().__init__(text)
        self.call_id = call_id


def check(messages: Iterable[Any]) -> None:
    """Raise BadHistory unless the messages can be sent as they are."""
    waiting = unanswered(messages)
    if waiting:
        raise NoResult(f"the call {waiting[0]!r} has no result", waiting[0])


def unanswered(messages: Iterable[Any]) -> list[str]:
    """Return the ids of the calls left open at the end. Raise BadHistory for any other fault."""
    waiting: list[str] = []
    for number, raw in enumerate(messages, 1):
        message = _read(raw, number)
        if isinstance(message, _Result):
            if message.tool_call_id not in waiting:
                raise BadHistory(f"message {number} is the result of no call")
            waiting.remove(message.tool_call_id)
        elif waiting:
            raise NoResult(f"message {number} should be the result of {waiting[0]!r}", waiting[0])
        elif isinstance(message, _Calling):
            waiting = [call.id for call in message.tool_calls]
    return waiting


# ---- The shapes of a message. A field that is not named here may be anything. ----


def _filled(text: str) -> str:
    if not text:  # pydantic's own min_length would refuse half an emoji too
        raise ValueError("empty")
    return text


_Filled = Annotated[str, AfterValidator(_filled)]


class _Function(BaseModel):
    name: _Filled


class _Call(BaseModel):
    id: _Filled
    function: _Function


class _Calling(BaseModel):
    role: Literal["assistant"]
    tool_calls: list[_Call]


class _Result(BaseModel):
    tool_call_id: str
    content: str | list[Any]


class _Answer(BaseModel):
    content: str | list[Any] | None


class _Prompt(BaseModel):
    role: Literal["system", "developer", "user"]
    content: str | list[Any]


def _read(message: Any, number: int) -> BaseModel:
    shape: type[BaseModel]
    match message:
        case {"tool_calls": calls} if calls:
            shape = _Calling
        case {"role": "tool"}:
            shape = _Result
        case {"role": "assistant"}:
            shape = _Answer
        case dict():
            shape = _Prompt
        case _:
            raise BadHistory(f"message {number} is malformed: it is not an object")
    try:
        return shape.model_validate(message)
    except ValidationError as error:
        field = error.errors()[0]["loc"][0]
        raise BadHistory(f'message {number} is malformed: check its "{field}"') from None
