"""What passes between the page and the server. The page's types are generated from these."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

_FAR = 10**8

Coordinate = Annotated[float, Field(ge=-_FAR, le=_FAR)]
Index = Annotated[int, Field(ge=0, le=_FAR)]
Pair = tuple[float, float]


class Message(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


class PageRequest(Message):
    """What the page may send. Each states its limits."""

    model_config = ConfigDict(
        allow_inf_nan=False, json_schema_serialization_defaults_required=False
    )


class Spot(PageRequest):
    """A pixel of one of the pictures."""

    picture: Index = 0
    row: Index
    column: Index
