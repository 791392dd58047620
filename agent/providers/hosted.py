"""What every provider shares: one request, sent again without whatever the model says that it cannot do."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from agent import usage
from agent.models import Entry, Setup
from agent.providers.base import ModelBusy, ModelError, Reply, Stop
from agent.providers.catalogue import locate
from agent.providers.controls import Controls
from approvals.values import Json

_NO_FORCING = re.compile(r"tool.choice|forc\w+ tool", re.IGNORECASE)
_TOO_LONG = re.compile(r"prompt is too long|maximum context length|exceeds? .*context (window|size|limit)")


class BadRequest(ModelError):
    """The API will not take the request as it stands."""


class Stopped(ModelError):
    """An error that other APIs report as a way of stopping."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop.name)
        self.stop = stop


class Hosted(ABC):
    expected: ClassVar[str]
    """Ends the sentence "The answer is not ...", with {} for what went wrong."""
    concessions: ClassVar[Mapping[str, Callable[[Json], Json]]] = {}
    """For the words of a refusal, the request to send in its place."""

    @abstractmethod
    def request(self, setup: Setup, entries: Sequence[Entry], controls: Controls) -> Json: ...

    @abstractmethod
    def send(self, request: Json) -> bytes:
        """The raw body, because a turn must go back exactly as it came, unknown items and fields included."""

    @abstractmethod
    def read(self, body: Any, request: Json) -> Reply: ...

    def complete(self, setup: Setup, entries: Sequence[Entry]) -> Reply:
        return usage.measured(setup.model, lambda: self._complete(setup, entries))

    def _complete(self, setup: Setup, entries: Sequence[Entry]) -> Reply:
        controls = Controls.of(setup).after(entries)
        try:
            try:
                return self._ask(setup, entries, controls)
            except BadRequest as error:
                if not (controls.forces and _NO_FORCING.search(str(error))):
                    raise
            return self._ask(setup, entries, controls.unforced())
        except Stopped as stopped:
            return Reply(content=[], stop=stopped.stop, input_tokens=0, cached_tokens=0, output_tokens=0)

    def _ask(self, setup: Setup, entries: Sequence[Entry], controls: Controls) -> Reply:
        request = _merged(controls.options, self.request(setup, entries, controls)) | {"model": locate(setup.model)[1]}
        try:
            body = self.send(request)
        except BadRequest as error:
            concede = next((how for words, how in self.concessions.items() if re.search(words, str(error))), None)
            if concede is None:
                raise
            body = self.send(concede(request))
        try:
            return self.read(json.loads(body), request)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ModelError(f"The answer is not {self.expected.format(repr(error))}") from error


def fault(status: int, message: str, headers: Mapping[str, str]) -> ModelError:
    """What an HTTP error means, where the provider has no more exact word for it."""
    if status in (408, 409, 429) or status >= 500:
        retry_after = headers.get("retry-after", "")
        return ModelBusy(message, retry_after=int(retry_after) if retry_after.isdecimal() else 0)
    if _TOO_LONG.search(message):
        return Stopped(Stop.FULL)
    return BadRequest(message) if status in (400, 404, 422) else ModelError(message)


def _merged(options: Json, ours: Json) -> Json:
    """An object or a list that both give holds the parts of both. `problem_with` has refused any real clash."""
    merged = options | ours
    for name in options.keys() & ours.keys():
        if isinstance(options[name], dict) and isinstance(ours[name], dict):
            merged[name] = ours[name] | options[name]
        elif isinstance(options[name], list) and isinstance(ours[name], list):
            merged[name] = ours[name] + [item for item in options[name] if item not in ours[name]]
    return merged
