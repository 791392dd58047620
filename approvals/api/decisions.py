"""The routes by which a person decides a request, records its outcome or lifts its hold."""

from contextlib import suppress
from typing import Annotated, NoReturn
from uuid import UUID

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest
from ninja import Router
from pydantic import Field

from approvals.actions.decide import decide
from approvals.actions.holds import lift_hold
from approvals.actions.outcomes import resolve_unknown
from approvals.actors import Actor, Role
from approvals.api.auth import BearerKey, KeyedRequest
from approvals.api.inputs import Body, json_object
from approvals.api.problems import documented
from approvals.api.schemas import RequestOut
from approvals.errors import Forbidden, Invalid, NotFound
from approvals.models import Answer
from approvals.queries.requests import get_request
from approvals.values import Json

router = Router(tags=["Requests"])

REVISIONS = range(2**31)


class DecisionIn(Body):
    decision: Answer
    revision: Annotated[int, Field(strict=True, ge=REVISIONS.start, lt=REVISIONS.stop)]
    reason: str | None = Field(None, description="What the model reads. Required unless approving.")
    note: str | None = Field(None, description="For colleagues and auditors. It never reaches an agent.")
    arguments: Json | None = Field(None, description="To approve with a change: the changed fields.")


class ResolutionIn(Body):
    happened: bool = Field(strict=True, description="What you found in the system that the tool acts on.")
    note: str | None = Field(None, description="For colleagues and auditors. It never reaches an agent.")


class LiftIn(Body):
    reason: str = Field(description="For colleagues and auditors. It never reaches an agent.")


class PersonalKey(BearerKey):
    """Refuses an agent's key before the body is validated, so that no attempt goes unlogged for being malformed."""

    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        actor = super().authenticate(request, token)
        if actor and actor.has(Role.AGENT):
            _refuse_agent(request, actor)
        return actor


@router.post(
    "/requests/{request_id}/decision",
    auth=PersonalKey(),
    response=RequestOut,
    openapi_extra=documented(403, 404, 409, 413, 422),
)
def decide_request(request: KeyedRequest, request_id: UUID, body: DecisionIn) -> RequestOut:
    """Needs a `review` key. The request stays `pending` while it needs more approvals."""
    decided = decide(
        actor=request.auth,
        request_id=request_id,
        answer=body.decision,
        revision=body.revision,
        reason=body.reason or "",
        note=body.note or "",
        arguments=body.arguments,
    )
    return RequestOut.of(decided, request.auth)


@router.post(
    "/requests/{request_id}/resolution", response=RequestOut, openapi_extra=documented(403, 404, 409, 413, 422)
)
def resolve_request(request: KeyedRequest, request_id: UUID, body: ResolutionIn) -> RequestOut:
    """Needs a `review` key. Records what came of an `unknown` request, so that its run goes on."""
    request.auth.require(Role.REVIEWER)
    unknown = get_request(actor=request.auth, request_id=request_id)
    resolved = resolve_unknown(actor=request.auth, request_id=unknown.id, happened=body.happened, note=body.note or "")
    return RequestOut.of(resolved, request.auth)


@router.post("/requests/{request_id}/lift-hold", response=RequestOut, openapi_extra=documented(403, 404, 409, 413, 422))
def lift_request_hold(request: KeyedRequest, request_id: UUID, body: LiftIn) -> RequestOut:
    """Needs a `review` key. Lifts the hold that this request set. Requests that already wait still need a person."""
    request.auth.require(Role.REVIEWER)
    holder = get_request(actor=request.auth, request_id=request_id)
    lift_hold(actor=request.auth, request_id=holder.id, reason=body.reason)
    return RequestOut.of(holder, request.auth)


def _refuse_agent(http: HttpRequest, actor: Actor) -> NoReturn:
    """`decide` refuses and logs. The answer is the same whether the request exists or not, and whoever's it is."""
    assert http.resolver_match is not None
    answer, revision = _attempted(http)
    with suppress(Forbidden, NotFound, ValueError):
        decide(actor=actor, request_id=UUID(http.resolver_match.kwargs["request_id"]), answer=answer, revision=revision)
    raise Forbidden("An agent's key cannot decide. Only a person can, with a key of the review scope.")


def _attempted(http: HttpRequest) -> tuple[Answer, int]:
    """A body that does not say is logged as an approval of revision 0, which no request has."""
    with suppress(Invalid, RequestDataTooBig, ValueError):
        body = json_object(http.body)
        revision = body.get("revision")
        return Answer(body.get("decision", "")), revision if isinstance(revision, int) and revision in REVISIONS else 0
    return Answer.APPROVE, 0
