"""Queries that are scoped to their viewer, and compiled once for each."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db.models import Model, QuerySet

from approvals.actors import Actor
from approvals.models.rows import rows
from approvals.models.statements import Query

M = TypeVar("M", bound=Model)

VIEWERS = 256


class ViewerQuery(Generic[M]):
    """`build` must depend on nothing but the actor, who is another one as soon as their roles or groups change."""

    def __init__(self, model: type[M], build: Callable[[Actor], QuerySet[M]]) -> None:
        self._model = model
        self._query_of = lru_cache(VIEWERS)(lambda actor: Query(lambda: build(actor).values_list(*rows(model).names)))

    def __call__(self, actor: Actor, **slots: Any) -> list[M]:
        try:
            return [rows(self._model).instance(row) for row in self._query_of(actor)(**slots)]
        except EmptyResultSet:
            return []
