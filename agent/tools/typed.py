"""Turns a function's annotated parameters into a schema, and JSON into their Python values."""

import inspect
import logging
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, JsonSchemaWarningKind
from pydantic_core import core_schema

from agent.tools import problems
from agent.tools.closing import nodes
from agent.tools.errors import DefinitionError, ToolError
from agent.tools.schemas import Schema
from approvals.errors import Invalid
from approvals.values import Json, canonical, dumps

logger = logging.getLogger(__name__)


class TypedSchema(Schema):
    """The arguments of a tool whose handler takes them as the types that it annotates."""

    def __init__(self, parameters: list[inspect.Parameter], descriptions: Mapping[str, str]) -> None:
        for parameter in parameters:
            _check_supported(parameter)
        self._model = _model(parameters)
        schema = self._model.model_json_schema(schema_generator=_Generator)
        for node in nodes(schema):
            node.pop("title", None)
            # OpenAPI's keyword, not JSON Schema's; each branch names its own tag.
            node.pop("discriminator", None)
            if "properties" in node:
                node["additionalProperties"] = False
        for name, node in schema["properties"].items():
            if name in descriptions:
                node.setdefault("description", descriptions[name])
        # Formats are left to pydantic, which knows the exact type.
        super().__init__(schema, formats=False)

    @property
    def always(self) -> tuple[str, ...]:
        return self.names

    def normalise(self, arguments: Json) -> Json:
        values = self._parse(super().normalise(arguments))
        stored: Json = values.model_dump(mode="json", by_alias=True, round_trip=True, warnings=False)
        problems.check_boundary(stored)
        try:
            faithful = self._parse(stored) == values
        except Invalid:
            faithful = False
        if not faithful:
            # A reviewer would be shown one value, and the handler given another.
            raise Invalid(
                "This tool's types change these arguments each time they are stored and read, so they cannot be "
                "used. Nothing was done. Do not retry: the tool's validators, aliases or serializers need fixing."
            )
        for value, node in self._described(stored, self.json):
            # A set's order differs from one process to the next.
            if node.get("uniqueItems") and isinstance(value, list):
                value.sort(key=canonical)
        return stored

    def load(self, arguments: Json) -> dict[str, Any]:
        return dict(zip(self.names, (value for _, value in self._parse(arguments)), strict=True))

    def _parse(self, arguments: Json) -> BaseModel:
        try:
            return self._model.model_validate_json(dumps(arguments), strict=True, extra="forbid")
        except ValidationError as error:
            found = error.errors()
        except ToolError as error:
            raise problems.refusal([str(error)]) from None
        except Exception:
            logger.exception("A validator of a tool's arguments failed.")
            raise Invalid("The tool failed while reading these arguments. Nothing was done.") from None
        raise problems.refusal(f"{problems.place(problem['loc'])}: {problem['msg'].rstrip('.')}." for problem in found)


class _Generator(GenerateJsonSchema):
    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def generator_schema(self, schema: core_schema.GeneratorSchema) -> JsonSchemaValue:
        raise TypeError("an iterator can be read only once; use a list")

    def emit_warning(self, kind: JsonSchemaWarningKind, detail: str) -> None:
        if kind == "non-serializable-default":
            raise TypeError("its default cannot be written as JSON")


def _model(parameters: list[inspect.Parameter]) -> type[BaseModel]:
    # Aliases let an argument be called `schema`, `copy` or `_id`, which a model's field cannot.
    fields: dict[str, Any] = {
        f"argument_{index}": (
            Annotated[parameter.annotation, Field(alias=parameter.name)],
            ... if parameter.default is parameter.empty else parameter.default,
        )
        for index, parameter in enumerate(parameters)
    }
    return create_model("Arguments", **fields)


def _check_supported(parameter: inspect.Parameter) -> None:
    try:
        schema = _model([parameter]).model_json_schema(schema_generator=_Generator)
    except Exception as error:  # pydantic has no one class for a type that it cannot use
        cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise DefinitionError(f"the type of {parameter.name!r} is not supported: {cause}.") from error
    if list(schema["properties"]) != [parameter.name]:
        raise DefinitionError(f"{parameter.name!r} is aliased or hidden. An argument goes by its parameter's name.")
    if any(node.get("writeOnly") for node in nodes(schema)):
        raise DefinitionError(f"{parameter.name!r} is a secret, but arguments are stored and shown to reviewers.")
