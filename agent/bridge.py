"""The runner, as the gate sees it."""

from collections.abc import Mapping
from uuid import UUID

from agent import conversation, registry
from agent.actions import wake_run
from agent.checking import Check, unchanged_tool
from agent.erasure import erase_runs
from agent.models import Run, RunStatus
from approvals.actors import Actor
from approvals.calls import Call, ToolListing
from approvals.models import Request
from approvals.runner import Runner
from approvals.values import Json


class AgentRunner(Runner):
    def tools(self) -> Mapping[str, ToolListing]:
        return {
            name: ToolListing(
                spec=tool.spec,
                description=tool.description,
                arguments=tuple(tool.input_schema.get("properties", ())),
                agents=tuple(agent.name for agent in registry.agents().values() if agent.tool(name)),
            )
            for name, tool in registry.tools().items()
        }

    def amend(self, request: Request, arguments: Json) -> Call:
        if request.run_id is None:
            return super().amend(request, arguments)
        run = Run.objects.select_related("setup").get(id=request.run_id)
        tool = unchanged_tool(run, request)
        ctx = conversation.context(run, list(run.entries.order_by("position")), key=str(request.id), amended=True)
        return Check(run, tool, ctx, tool.validate(arguments)).call()

    def wake(self, run_id: UUID) -> None:
        wake_run(run_id=run_id, status=RunStatus.WAITING)

    def erase(self, *, actor: Actor, customer_key: str) -> tuple[int, list[UUID]]:
        return erase_runs(actor=actor, customer_key=customer_key)
