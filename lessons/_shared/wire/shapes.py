"""The shapes of a message and a tool that come from outside. Other fields may be anything."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ValidationError

from agent import Json
from lessons._shared.wire.pairing import BadHistory


def well_formed(messages: Iterable[Any]) -> Iterator[Json]:
    """Yield each message, or raise BadHistory at the first that is malformed."""
    for number, message in enumerate(messages, 1):
        if not isinstance(message, dict):
            raise BadHistory(f"message {number} is malformed: it is not an object")
        try:
            _shape_of(message).model_validate(message)
        except ValidationError as error:
            field = error.errors()[0]["loc"][0]
            raise BadHistory(f'message {number} is malformed: check its "{field}"') from None
        yield message


def _filled(text: str) -> str:
    if not text:  # pydantic's own min_length would refuse half an emoji too
        raise ValueError("empty")
    return text


_Filled = Annotated[str, AfterValidator(_filled)]


class _Function(BaseModel):
    name: _Filled


class Tool(BaseModel):
    """One of the schemas that go with a request."""

    function: _Function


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


def _shape_of(message: Json) -> type[BaseModel]:
    if message.get("tool_calls"):
        return _Calling
    if message.get("role") == "tool":
        return _Result
    return _Answer if message.get("role") == "assistant" else _Prompt
