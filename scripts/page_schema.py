"""Prints the JSON Schema of all that passes between the page and its server, for web/types.js."""

import json
import pkgutil
from importlib import import_module

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from bayesight.paint import workspaces
from bayesight.paint.messages import Message, PageRequest


class Plain(GenerateJsonSchema):
    """Without what would make a type of each field, or of each length that a list may have."""

    def field_title_should_be_set(self, schema):
        return False

    def list_schema(self, schema):
        return {"type": "array", "items": self.generate_inner(schema["items_schema"])}


def descendants(kind):
    return {each for child in kind.__subclasses__() for each in (child, *descendants(child))}


if __name__ == "__main__":
    for each in pkgutil.iter_modules(workspaces.__path__):
        import_module(f"{workspaces.__name__}.{each.name}.routes")
    messages = sorted(descendants(Message) - {PageRequest}, key=lambda each: each.__name__)
    _, schema = models_json_schema([(m, "serialization") for m in messages], schema_generator=Plain)
    print(json.dumps({**schema, "type": "object", "additionalProperties": False}))
