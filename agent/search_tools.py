"""The two tools that a model is given in place of a long list."""

from dataclasses import dataclass

from approvals.values import Json


@dataclass(frozen=True)
class Definition:
    name: str
    description: str
    input_schema: Json


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


SEARCH = Definition(
    "search_tools",
    "Find tools. You have many that are not listed here, so search before you say that something cannot be done. "
    "Returns the best matches, each with its name, description and input_schema. Use one with call_tool.",
    _object(query={"type": "string", "description": 'A few words for the action and its object: "refund order".'}),
)
CALL = Definition(
    "call_tool",
    "Call a tool that search_tools returned, and get its result.",
    _object(
        name={"type": "string", "description": "The tool's exact name."},
        arguments={"type": "object", "additionalProperties": True, "description": "As its input_schema describes."},
    ),
)
