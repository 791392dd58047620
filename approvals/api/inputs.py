"""How the API reads bodies and parameters: strictly, so that a mistake is an error and never a guess."""

import json
from typing import Annotated, Any, NoReturn

from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict
from ninja.parser import Parser
from pydantic import BaseModel, ConfigDict, Field

from approvals.errors import Invalid
from approvals.values import Json

WAIT_SECONDS = 60
PAGE_ITEMS = 500


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Waiting(BaseModel):
    wait: float = Field(0, ge=0, le=WAIT_SECONDS, allow_inf_nan=False, description="Seconds to hold the call open.")


class Paging(BaseModel):
    limit: int = Field(50, ge=1, le=PAGE_ITEMS)
    cursor: Annotated[int, Field(ge=0, lt=2**63)] | None = Field(None, description="The `next` of the page before.")


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> Json:
        return json_object(request.body)

    def parse_querydict(self, data: MultiValueDict[str, Any], list_fields: list[str], request: HttpRequest) -> Json:
        """A blank parameter is an absent one."""
        given = super().parse_querydict(data, list_fields, request)
        return {name: value for name, value in given.items() if value != ""}


def json_object(body: bytes) -> Json:
    try:
        value = json.loads(body.decode("utf-8-sig"), parse_constant=_refuse_constant, object_pairs_hook=_each_once)
    except UnicodeDecodeError as error:
        raise Invalid(f"The body is not UTF-8, from byte {error.start}.") from None
    except json.JSONDecodeError as error:
        raise Invalid(f"The body is not JSON. {error}.") from None
    except ValueError:
        raise Invalid("The body holds a number with too many digits.") from None
    except RecursionError:
        raise Invalid("The body is nested too deeply.") from None
    if not isinstance(value, dict):
        raise Invalid("The body must be a JSON object.")
    return value


def _refuse_constant(name: str) -> NoReturn:
    raise Invalid(f"The body holds {name}, which is not a JSON number.")


def _each_once(pairs: list[tuple[str, Any]]) -> Json:
    fields: Json = {}
    for name, value in pairs:
        if name in fields:
            raise Invalid(f"The body gives {name!r} twice.")
        fields[name] = value
    return fields
