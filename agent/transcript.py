"""A run as people read it: messages and calls in order, each call with its request and its result."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from typing import Any

from agent import search
from agent.models import CallRecord, Entry, Run, Speaker
from agent.providers import provider_for
from approvals.errors import Refused
from approvals.models import Request
from approvals.values import Json, check_arguments, dumps


@dataclass(frozen=True, kw_only=True)
class Message:
    speaker: str
    text: str
    at: datetime
    unread: bool = False

    @property
    def is_final(self) -> bool:
        return not self.unread


@dataclass(frozen=True, kw_only=True)
class CallStep:
    tool: str
    arguments: Any
    """As the model proposed them."""
    at: datetime
    is_search: bool
    made_request: bool
    request: Request | None
    """None if the call made no request, or one that the reader may not see."""
    result: str | None
    """What the model is told, once that is settled."""
    is_error: bool

    @property
    def is_final(self) -> bool:
        return self.result is not None

    @property
    def result_fields(self) -> Json | None:
        """The result as an object, if it is one that can be laid out with nothing lost."""
        with suppress(ValueError, RecursionError, Refused):
            fields = check_arguments(json.loads(self.result or ""))
            if dumps(fields) == self.result:
                return fields
        return None


Step = Message | CallStep


def transcript(run: Run, entries: Sequence[Entry], requests: Mapping[str, Request]) -> list[Step]:
    """`requests` holds those that the reader may see, by id. A step keeps its place once it is final."""
    steps: list[Step] = []
    for entry, following in zip_longest(entries, entries[1:]):
        if entry.speaker == Speaker.ASSISTANT:
            answered = following is not None and following.speaker == Speaker.RESULTS
            steps += _turn(run, entry, following.content if answered else run.calls, requests)
        elif entry.speaker != Speaker.RESULTS:
            steps.append(Message(speaker=entry.speaker, text=entry.content, at=entry.created_at))
    for waiting in run.inbox:
        at = datetime.fromisoformat(waiting["at"])
        steps.append(Message(speaker=Speaker.CUSTOMER, text=waiting["text"], at=at, unread=True))
    return steps


def _turn(run: Run, entry: Entry, records: Sequence[CallRecord], requests: Mapping[str, Request]) -> Iterator[Step]:
    provider = provider_for(run.setup.model)
    if text := provider.text(entry.content):
        yield Message(speaker=entry.speaker, text=text, at=entry.created_at)
    # By position, because a provider's ids repeat.
    for proposed, record in zip(provider.calls(entry.content), records, strict=False):
        call = search.unwrap(run.setup, proposed)
        yield CallStep(
            tool=call.tool,
            arguments=call.arguments,
            at=entry.created_at,
            is_search=search.is_search(run.setup, call),
            made_request="request" in record,
            request=requests.get(record["key"]),
            result=record.get("result"),
            is_error=record.get("is_error", False),
        )
