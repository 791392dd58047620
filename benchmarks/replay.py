"""Replays recorded τ-bench conversations through the real loop, the real SDK and the strict model server."""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType

import django
from django.core.management import call_command

sys.path.insert(0, str(Path(__file__).parents[1]))  # For tests.support, which is not installed.

from tests.support.isolation import AMBIENT
from tests.support.model_server import ModelServer, call, reply, say

WRITES = ("book_reservation", "cancel_reservation", "send_certificate", "update_reservation_")


@dataclass(frozen=True)
class RecordedCall:
    tool: str
    arguments: dict
    result: str


class Conversation:
    """One trajectory: the customer's messages with the model's steps after each, and the calls among them."""

    def __init__(self, messages):
        self.exchanges, self.calls = [], []
        for index, message in enumerate(messages):
            if message["role"] == "user":
                self.exchanges.append((message["content"], []))
            elif message["role"] == "assistant":
                self._add_turn(message, following=messages[index + 1 :])
        if messages[-1]["role"] != "assistant":  # Recordings end before the model's last word.
            self.exchanges[-1][1].append(say("Goodbye."))

    def _add_turn(self, message, following):
        blocks = [say(message["content"])] if message["content"] else []
        for position, proposed in enumerate(message.get("tool_calls") or []):
            tool, arguments = proposed["function"]["name"], json.loads(proposed["function"]["arguments"])
            blocks.append(call(tool, **arguments) | {"id": proposed["id"]})
            self.calls.append(RecordedCall(tool, arguments, following[position]["content"]))
        self.exchanges[-1][1].append(reply(*blocks))


class Replay:
    """Plays the tools and the reviewer, and keeps its own tally of what each of them saw."""

    def __init__(self, model):
        self.model = model
        self.expected = []
        self.approvals = Counter()
        self.unchanged = self.gated = self.stray = self.finished = 0

    def handle(self, tool, ctx, /, **arguments):
        arrived = (tool, json.dumps(arguments, sort_keys=True))  # As text, because 1 == 1.0 == True.
        for recorded in self.expected:
            if (recorded.tool, json.dumps(recorded.arguments, sort_keys=True)) == arrived:
                self.expected.remove(recorded)
                self.unchanged += 1
                self.gated += tool.startswith(WRITES) and self.approvals[ctx.idempotency_key] == 1
                return recorded.result
        self.stray += 1
        return "This call is not in the recording."

    def play(self, conversations):
        # These need Django's settings, which need the throwaway data folder.
        from approvals.models import Request
        from tests.support.gate import Driver

        gate = Driver(self.model, clock=None)
        for number, conversation in enumerate(conversations):
            self.expected, run, answered = list(conversation.calls), None, True
            for message, steps in conversation.exchanges:
                if run:
                    gate.write(run, message, *steps)
                else:
                    run = gate.start(*steps, message=message, customer=f"customer-{number}")
                while request := Request.objects.filter(run_id=run.id, status="pending").order_by("seq").first():
                    gate.decide(request, work=False)
                    self.approvals[str(request.id)] += 1
                    gate.work()
                run.refresh_from_db()
                answered &= run.status == "idle"
            self.finished += answered


def deploy(names, handle):
    from okayed import Agent, Tool

    tools = [
        Tool(
            name=name,
            description=f"Answers as {name} did in the recording.",
            input_schema={"type": "object", "additionalProperties": True},
            handler=partial(handle, name),
            read_only=not name.startswith(WRITES),
        )
        for name in sorted(names)
    ]
    module = sys.modules["replayed"] = ModuleType("replayed")
    module.support = Agent(name="support", system="Help the airline's customers.", tools=tools, max_turns=100)


def set_up(home, model):
    for name in [name for name in os.environ if name.startswith(AMBIENT) or name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ.update(model.env, OKAYED_HOME=home, OKAYED_AGENTS="replayed", DJANGO_SETTINGS_MODULE="tests.settings")
    django.setup()
    call_command("migrate", verbosity=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help='a JSON list of trajectories, each with its messages under "traj"')
    path = parser.parse_args().file
    try:
        conversations = [Conversation(item["traj"]) for item in json.loads(path.read_bytes())]
    except (OSError, ValueError, LookupError, TypeError) as error:
        parser.error(f"{path} cannot be read as trajectories: {type(error).__name__}: {error}")
    calls = [recorded for conversation in conversations for recorded in conversation.calls]
    if not calls:
        parser.error(f"{path} holds no calls.")
    writes = sum(recorded.tool.startswith(WRITES) for recorded in calls)

    with tempfile.TemporaryDirectory(prefix="okayed-replay-") as home, ModelServer(record=False) as model:
        replay = Replay(model)
        deploy({recorded.tool for recorded in calls}, replay.handle)
        set_up(home, model)
        replay.play(conversations)

    figures = [
        ("Conversations answered to the end", replay.finished, len(conversations)),
        ("Calls that arrived unchanged", replay.unchanged, len(calls)),
        ("Calls changed or repeated", replay.stray, 0),
        ("Writes that ran after exactly one approval", replay.gated, writes),
        ("Approvals asked for", replay.approvals.total(), writes),
        ("Rejections by the model server", len(model.rejected), 0),
    ]
    for name, found, expected in figures:
        print(f"{name}: {found} (expected {expected})")
    return int(any(found != expected for _, found, expected in figures))


if __name__ == "__main__":
    sys.exit(main())
