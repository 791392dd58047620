"""`okayed eval`: score an agent's tool use on a file of cases."""

import io
import json
import math
import sys
from argparse import ArgumentParser, ArgumentTypeError
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from tqdm import tqdm

from agent import limits, registry
from agent.agents import Agent
from agent.evals import files, report
from agent.evals.cases import Suite
from agent.evals.doubles import Doubles
from agent.evals.playing import Play
from agent.evals.scoring import Score
from agent.providers.catalogue import locate, runs_tools_itself
from approvals.actions.people import add_user
from approvals.actors import Role
from approvals.errors import Invalid
from approvals.management.base import GateCommand, open_gate
from approvals.policy.files import MAX_BYTES
from approvals.policy.problems import PolicyInvalid
from approvals.values import Json
from okayed import scratch
from okayed.demo.standin import server as standin

STAND_IN = "the demo's rule-based stand-in, which is not a model"


class Command(GateCommand):
    help = "Score an agent's tool use on a TOML file of cases. No tool runs, and nothing is queued or logged."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="AGENT", help="an agent in OKAYED_AGENTS")
        parser.add_argument("file", metavar="FILE", type=Path, help="the cases")
        parser.add_argument("--json", action="store_true", dest="as_json", help="print JSON in place of the table")
        parser.add_argument(
            "--concurrency", type=_concurrency, default=4, metavar="N", help="cases at once (default: %(default)s)"
        )
        parser.add_argument("--pass-mark", type=_percent, metavar="90%", help="exit 1 if fewer of the cases pass")
        parser.add_argument(
            "--allow-server-tools", action="store_true", help="let the provider really run the agent's server_tools"
        )

    def handle(self, *, name: str, file: Path, concurrency: int, pass_mark: float | None, **options: Any) -> None:
        if not scratch.in_use:
            raise CommandError("Start an eval as `okayed eval`, which keeps it apart from your own data.")
        try:
            agent = registry.agent_named(name)
        except Invalid as error:
            raise CommandError(str(error), returncode=2) from None
        if runs_tools_itself(agent.options, agent.server_tools) and not options["allow_server_tools"]:
            message = f"{name} has server-side tools, which would really run. Add --allow-server-tools."
            raise CommandError(message, returncode=2)
        suite = self._read(file, agent)

        stood_in = standin.in_use() and locate(agent.model)[0].package == "anthropic"
        about: Json = {"agent": name, "model": STAND_IN if stood_in else agent.model, "labels": suite.labels}
        results = about | report.measure(self._play(agent, suite, concurrency))
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A model's words may not fit the terminal's encoding, and the report has been paid for.
            sys.stdout.reconfigure(errors="backslashreplace")
        self.stdout.write(json.dumps(results, indent=2) if options["as_json"] else report.table(results))

        passed, cases = results["passed"]["count"], len(suite.cases)
        if results["faults"]["count"] == cases:
            raise CommandError("Every case met a model fault, so nothing was scored.")
        if pass_mark is not None and passed * 100 < round(pass_mark * cases, 6):
            raise CommandError(f"{passed} of {cases} cases passed, which is below the pass mark of {pass_mark:g}%.")

    def _read(self, path: Path, agent: Agent) -> Suite:
        try:
            with path.open("rb") as file:
                return files.loads(file.read(MAX_BYTES + 1), agent)
        except OSError as error:
            raise CommandError(f"Cannot read {path}: {error.strerror}.", returncode=2) from None
        except PolicyInvalid as error:
            if len(error.problems) == 1:
                raise CommandError(f"{path}: {error}", returncode=2) from None
            self.stderr.write(str(error))
            raise CommandError(f"{path} has {len(error.problems)} errors. No case was run.", returncode=2) from None

    def _play(self, agent: Agent, suite: Suite, concurrency: int) -> list[Score]:
        doubles = Doubles(agent.tools)
        open_gate()
        reviewer = add_user(actor=self.actor, username="reviewer", password=None, roles=[Role.REVIEWER]).as_actor()
        plays = [Play(agent, suite, case, doubles=doubles, reviewer=reviewer) for case in suite.cases]
        pool = ThreadPoolExecutor(concurrency)
        try:
            futures = [pool.submit(play.score) for play in plays]
            for future in tqdm(as_completed(futures), total=len(futures), unit=" cases", disable=None, leave=False):
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)
        return [future.result() for future in futures]


def _concurrency(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= limits.EVAL_CONCURRENCY):
        raise ArgumentTypeError(f"give a whole number from 1 to {limits.EVAL_CONCURRENCY}, not {text!r}")
    return int(text)


def _percent(text: str) -> float:
    try:
        mark = float(text.removesuffix("%"))
    except ValueError:
        mark = math.nan
    # A bare 0.9 probably means 90%, and would let nearly anything pass.
    if not 0 <= mark <= 100 or (0 < mark <= 1 and not text.endswith("%")):
        raise ArgumentTypeError(f"give a percentage such as 90%, not {text!r}")
    return mark
