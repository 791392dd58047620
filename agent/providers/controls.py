"""A run's tool controls, as they apply to one model call."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from agent.models import Entry, Setup, Speaker
from approvals.values import Json

_FORCING = ("any", "tool")


@dataclass(frozen=True)
class Controls:
    tool_choice: str = "auto"
    tool: str | None = None
    parallel: bool = True
    output: Json | None = None
    options: Json = field(default_factory=dict)
    server_tools: list[Json] = field(default_factory=list)

    @classmethod
    def of(cls, setup: Setup) -> "Controls":
        return cls(**setup.controls)

    @property
    def forces(self) -> bool:
        return self.tool_choice in _FORCING

    def unforced(self) -> "Controls":
        return replace(self, tool_choice="auto") if self.forces else self

    def after(self, entries: Sequence[Entry]) -> "Controls":
        """A model that was forced at every call could never answer."""
        return self if entries[-1].speaker == Speaker.CUSTOMER else self.unforced()


def user_texts(setup: Setup, entry: Entry) -> list[str]:
    """What the model reads for an entry that is neither its own nor results.

    The instruction is sent whether or not the model accepts forcing, so the conversation never depends on how an
    earlier call went. Live runs resend these words before their thinking blocks: changing them breaks those runs.
    """
    if entry.speaker == Speaker.NOTICE:
        return [f"[The system ended your turn and told the customer: {entry.content}]"]
    controls = Controls.of(setup)
    if entry.speaker != Speaker.CUSTOMER or not controls.forces:
        return [entry.content]
    tool = f"the tool {controls.tool}" if controls.tool_choice == "tool" else "one of your tools"
    return [entry.content, f"[From the system: begin your answer to this message by calling {tool}.]"]
