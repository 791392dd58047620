"""The OpenAPI description as a page. It is drawn on the server, so it needs no script and no other host."""

import json
from collections import defaultdict
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import NinjaAPI
from ninja.openapi.docs import DocsBase

from approvals.values import Json


class Kind(NamedTuple):
    text: str
    schema: str = ""
    """The named object that it links to."""


class Entry(NamedTuple):
    name: str
    kinds: list[Kind]
    required: bool
    description: str


class Reference(DocsBase):
    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        document = api.get_openapi_schema()
        schemas = document["components"]["schemas"]
        groups = defaultdict(list)
        for path, methods in document["paths"].items():
            for method, operation in methods.items():
                groups[operation["tags"][0]].append(
                    operation | {"method": method.upper(), "path": path} | _details(operation, schemas)
                )
        objects = {
            name: _fields(schema, schemas)
            for name, schema in schemas.items()
            if name.endswith("Out") or name == "Problem"
        }
        context = {"info": document["info"], "groups": dict(groups), "objects": objects}
        return render(request, "api/reference.html", context)


def _details(operation: Json, schemas: Json) -> Json:
    body = schemas.get(_name(_content(operation.get("requestBody", {}))), {})
    example = {name: field["examples"][0] for name, field in body.get("properties", {}).items() if "examples" in field}
    return {
        "parameters": [
            Entry(each["name"], _kinds(each["schema"], schemas), each["required"], each.get("description", ""))
            for each in operation["parameters"]
        ],
        "body": _fields(body, schemas),
        "example": json.dumps(example, indent=2) if example else "",
        "answers": [
            {"status": status, "description": answer["description"], "schema": _name(_content(answer))}
            for status, answer in operation["responses"].items()
        ],
    }


def _fields(schema: Json, schemas: Json) -> list[Entry]:
    return [
        Entry(name, _kinds(field, schemas), name in schema.get("required", ()), field.get("description", ""))
        for name, field in schema.get("properties", {}).items()
    ]


def _kinds(schema: Json, schemas: Json) -> list[Kind]:
    if name := _name(schema):
        return [Kind(name, name)] if "properties" in schemas[name] else _kinds(schemas[name], schemas)
    if "anyOf" in schema:
        return [kind for option in schema["anyOf"] for kind in _kinds(option, schemas)]
    if "enum" in schema:
        return [Kind(json.dumps(value)) for value in schema["enum"]]
    if "items" in schema:
        return [kind._replace(text=f"list of {kind.text}") for kind in _kinds(schema["items"], schemas)]
    return [Kind(schema.get("format") or schema.get("type", "any JSON"))]


def _content(message: Json) -> Json:
    return next((media["schema"] for media in message.get("content", {}).values()), {})


def _name(schema: Json) -> str:
    return str(schema.get("$ref", "")).rpartition("/")[2]
