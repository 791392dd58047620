"""The routes that start, read and steer runs."""

from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from ninja import Header, Query, Router
from pydantic import BaseModel, Field

from agent import actions
from agent.models import Run, RunStatus
from agent.queries import get_run, open_requests
from approvals import live
from approvals.actors import Actor
from approvals.api.auth import KeyedRequest
from approvals.api.inputs import Body, Waiting
from approvals.api.problems import documented
from approvals.api.schemas import RequestOut
from approvals.values import Json

router = Router(tags=["Runs"])


class MessageIn(Body):
    message: str


class RunIn(MessageIn):
    agent: str
    customer: str | None = Field(None, description="Whom the agent acts for. Tools read it from `ctx.customer`.")
    tools: list[str] | None = Field(None, description="Only these of the agent's tools. By default, all of them.")


class StartHeaders(BaseModel):
    idempotency_key: Annotated[str, Field(alias="Idempotency-Key")] = ""


class RunOut(BaseModel):
    id: UUID
    status: RunStatus
    reply: str | None = Field(description="The latest reply's text.")
    output: Json | None = Field(description="The latest reply as an object, if the agent has a typed answer.")
    requests: list[RequestOut] = Field(description="Its open requests, as far as this key may see them.")
    agent: str
    customer: str | None
    error: str | None = Field(description="Why it failed, or why it is waiting to try again.")
    created_at: datetime
    updated_at: datetime

    @classmethod
    def read(cls, actor: Actor, run_id: UUID) -> Self:
        """Reads the run on both sides of its requests, until the two agree: then all of it is of one moment."""
        run = get_run(actor=actor, run_id=run_id)
        while True:
            before, requests = run, open_requests(actor=actor, run_id=run_id)
            run = get_run(actor=actor, run_id=run_id)
            if (run.status, run.lease) == (before.status, before.lease):
                break
        return cls(
            id=run.id,
            status=RunStatus(run.status),
            reply=run.reply or None,
            output=run.output,
            requests=[RequestOut.of(request, actor) for request in requests],
            agent=run.agent,
            customer=run.customer or None,
            error=run.error or None,
            created_at=run.created_at,
            updated_at=run.updated_at,
        )


@router.post("/runs", response={201: RunOut}, openapi_extra=documented(403, 409, 413, 422))
def start_run(request: KeyedRequest, body: RunIn, headers: Header[StartHeaders]) -> RunOut:
    """Needs an `agent` key. The same `Idempotency-Key` gives the same run, or 409 if the body differs."""
    run = actions.start_run(
        actor=request.auth,
        agent=body.agent,
        message=body.message,
        customer=body.customer or "",
        tools=body.tools,
        idempotency_key=headers.idempotency_key,
    )
    return RunOut.read(request.auth, run.id)


@router.get("/runs/{run_id}", response=RunOut, openapi_extra=documented(404, 422))
async def read_run(request: KeyedRequest, run_id: UUID, query: Query[Waiting]) -> RunOut:
    """`wait` holds the call open while the run is `running`."""
    return await live.read_until(
        lambda: RunOut.read(request.auth, run_id),
        lambda seen: seen.status != RunStatus.RUNNING,
        model=Run,
        row_id=run_id,
        seconds=query.wait,
    )


@router.post("/runs/{run_id}/messages", response=RunOut, openapi_extra=documented(403, 404, 409, 413, 422))
def send_message(request: KeyedRequest, run_id: UUID, body: MessageIn) -> RunOut:
    """Needs an `agent` key. While the run is `waiting`, the reviewer sees the message at once and the model later."""
    actions.send_message(actor=request.auth, run_id=run_id, message=body.message)
    return RunOut.read(request.auth, run_id)


@router.post("/runs/{run_id}/stop", response=RunOut, openapi_extra=documented(403, 404))
def stop_run(request: KeyedRequest, run_id: UUID) -> RunOut:
    """Needs an `agent` or `review` key. It is final, and cancels the requests that have not begun to execute."""
    actions.stop_run(actor=request.auth, run_id=run_id)
    return RunOut.read(request.auth, run_id)


@router.post("/runs/{run_id}/resume", response=RunOut, openapi_extra=documented(403, 404, 409))
def resume_run(request: KeyedRequest, run_id: UUID) -> RunOut:
    """Needs an `agent` or `review` key. A `failed` run goes on from where it was."""
    actions.resume_run(actor=request.auth, run_id=run_id)
    return RunOut.read(request.auth, run_id)
