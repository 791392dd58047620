"""A typed final answer: the model's text as the object that its run asked for, or what is wrong with it."""

import json
import logging
import re
from collections.abc import Iterable
from itertools import islice

from jsonschema import Draft202012Validator
from pydantic import BaseModel, ValidationError

from agent import controls
from agent.tools import problems
from approvals.errors import Invalid, Refused
from approvals.values import Json, canonical, check_arguments, dumps, repair

logger = logging.getLogger(__name__)

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


def read(text: str, schema: Json, model: type[BaseModel] | None) -> Json:
    """`schema` is the run's and `model` the agent's now. Raises Invalid, with the correction for the model."""
    text = fenced[1] if (fenced := _FENCED.fullmatch(text.strip())) else text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _correction([f"It is not JSON: {error}."], schema) from None
    try:
        check_arguments(value)
    except Refused as error:
        raise _correction([str(error).replace("The arguments", "The fields")], schema) from None
    if model and canonical(controls.output_schema(model)) == canonical(schema):
        return _by_model(text, schema, model)
    # A deploy has changed the type, but the model was asked for the one that the run began with.
    if errors := list(islice(Draft202012Validator(schema).iter_errors(value), problems.SHOWN)):
        raise _correction((line for error in errors for line in problems.explain(error)), schema)
    return dict(value)


def _by_model(text: str, schema: Json, model: type[BaseModel]) -> Json:
    try:
        fields: Json = json.loads(dumps(model.model_validate_json(text).model_dump(mode="json", by_alias=True)))
    except ValidationError as error:
        found = (f"{problems.place(each['loc'])}: {each['msg'].rstrip('.')}." for each in error.errors())
        raise _correction(found, schema) from None
    except Exception:
        logger.exception("%s failed while reading an answer.", model.__name__)
        raise _correction(["It could not be read."], schema) from None
    return fields


def _correction(found: Iterable[str], schema: Json) -> Invalid:
    causes = repair(" ".join(islice(found, problems.SHOWN)))
    return Invalid(
        f"[Your answer was not accepted, and the customer has not seen it. {causes} "
        f"Answer again with only a JSON object that fits this schema: {dumps(schema)}]"
    )
