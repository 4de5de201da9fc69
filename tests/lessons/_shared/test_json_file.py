from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, ValidationError

from lessons._shared import json_file


def short(name):
    if len(name) > 3:
        raise ValueError("make it shorter")
    return name


class Tool(BaseModel, strict=True, extra="forbid"):
    name: Annotated[str, AfterValidator(short)]


class Box(BaseModel):
    tools: list[Tool]


@pytest.mark.parametrize(
    "value, said",
    [
        ([], "it must be an object, in { }"),
        ({"tools": "secret"}, '"tools" must be a list, in [ ]'),
        ({"tools": [{"name": "a"}, {}]}, '"tools" > item 2 > "name" is missing'),
        ({"tools": [{"name": 7}]}, '"tools" > item 1 > "name" must be text in quotes'),
        ({"tools": [{"name": "a", "nam": 1}]}, '"tools" > item 1 > "nam" is an unknown key'),
        ({"tools": [{"name": "secret"}]}, '"tools" > item 1 > "name": make it shorter'),
    ],
)
def test_a_fault_is_named_with_its_place(value, said):
    with pytest.raises(ValidationError) as raised:
        Box.model_validate(value)
    assert json_file.describe(raised.value) == said
