"""The HTTP API, assembled from each app's routes."""

from typing import Any

from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation

from agent import api as runs
from approvals.api import calls, decisions, events, problems, requests
from approvals.api.auth import BearerKey
from approvals.api.inputs import StrictParser
from approvals.api.reference import Reference
from okayed import metrics


class Api(NinjaAPI):
    def set_default_exception_handlers(self) -> None:
        self.add_exception_handler(Exception, problems.from_exception)

    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        schema = super().get_openapi_schema(**options)
        schema["components"]["schemas"]["Problem"] = problems.Problem.model_json_schema()
        return schema


api = Api(
    title="Okayed",
    version="1",
    description="A human approval gate for AI agents.",
    urls_namespace="api",
    auth=BearerKey(),
    parser=StrictParser(),
    docs=Reference(),
    docs_decorator=lambda view: csrf_exempt(require_safe(view)),
)
api.add_router("", runs.router)
api.add_router("", requests.router)
api.add_router("", calls.router)
api.add_router("", decisions.router)
api.add_router("", events.router)
api.add_router("", metrics.router)
