"""`okayed policy`: keep the policy in a file."""

import io
import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from tqdm import tqdm

from approvals.actions.policy import publish_policy
from approvals.management.base import GateCommand, open_gate
from approvals.policy import files
from approvals.policy.difference import difference
from approvals.policy.document import Policy
from approvals.policy.problems import PolicyInvalid
from approvals.queries.gate import current_gate, policy_of
from approvals.queries.policies import review_policy
from approvals.queries.replay import replay


class Command(GateCommand):
    help = "Export, import or simulate the policy, as a TOML file."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("export", help="Write the policy in force to stdout.")
        publish = actions.add_parser("import", help="Replace the whole policy with the file's.")
        publish.add_argument("--reason", help="Why, for the audit log. By default it names the file.")
        simulate = actions.add_parser("simulate", help="Replay recent requests under the file. Publishes nothing.")
        simulate.add_argument("--days", type=int, default=30, help="How far back to replay (default: 30).")
        for action in (publish, simulate):
            action.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # TOML is UTF-8 in every locale.
            sys.stdout.reconfigure(encoding="utf-8")
        open_gate()
        gate = current_gate()
        in_force = policy_of(gate)
        if action == "export":
            self.stdout.write(files.dumps(in_force), ending="")
            return

        policy = self._read(options["file"])
        # The order of rules means nothing, so it is not a change.
        if not difference(in_force, policy):
            self.stdout.write("This is the policy in force. Nothing was published.")
        elif action == "import":
            reason = options["reason"] or f"Imported from {options['file'].name}."
            version = publish_policy(actor=self.actor, policy=policy, based_on=gate.policy_version, reason=reason)
            self._show_difference(in_force, policy)
            self.stdout.write(f"Published version {version}, which replaces the whole policy.")
        else:
            self._show_difference(in_force, policy)
            self._simulate(policy, options["days"])

    def _read(self, path: Path) -> Policy:
        try:
            with path.open("rb") as file:
                policy = files.loads(file.read(files.MAX_BYTES + 1))
            review = review_policy(actor=self.actor, policy=policy)
            if review.errors:
                raise PolicyInvalid(review.errors)
        except OSError as error:
            raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
        except PolicyInvalid as error:
            if len(error.problems) == 1:
                raise CommandError(f"{path}: {error}") from None
            self.stderr.write(str(error))
            raise CommandError(f"{path} has {len(error.problems)} errors. Nothing was published.") from None
        for warning in review.warnings:
            self.stderr.write(f"Warning: {warning}", self.style.WARNING)
        return policy

    def _show_difference(self, old: Policy, new: Policy) -> None:
        tool = None
        for change in difference(old, new):
            if change.tool != tool:
                tool = change.tool
                self.stdout.write(tool if tool in new.tools else f"{tool} (not in the file, so no longer set)")
            for sign, sentence in (("-", change.before), ("+", change.after)):
                if sentence:
                    self.stdout.write(f"  {sign} {sentence}")
        self.stdout.write("")

    def _simulate(self, policy: Policy, days: int) -> None:
        with tqdm(desc="Replaying", unit=" requests", disable=None, leave=False) as progress:
            for totals in replay(actor=self.actor, policy=policy, days=days):
                progress.total = totals.total
                progress.update(totals.done - progress.n)
        self.stdout.write("\n".join([*totals.sentences(), "Nothing was published."]))
