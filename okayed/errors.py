"""The pages for errors that Django itself raises. 500.html needs no view: it is rendered without context."""

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse

from approvals import limits
from approvals.pages.guard import error_page


def bad_request(http: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return error_page(http, status=413, message=f"A form can hold at most {limits.BODY_BYTES:,} bytes.")
    message = "The server could not accept this address or form. If every page says so, check that OKAYED_URL is set."
    return error_page(http, status=400, message=message)


def forbidden(http: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(http, status=403, message="Your account may not do this. An admin can change your roles.")


def not_found(http: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(http, status=404, message="There is no page at this address. Check the link.")


def too_many(http: HttpRequest) -> HttpResponse:
    return error_page(http, status=429, message="Wait a minute, then try again.")


def csrf_failure(http: HttpRequest, reason: str = "") -> HttpResponse:
    message = (
        "Nothing was changed. Reload the page and try again. If this keeps happening, allow cookies for this site."
    )
    return error_page(http, status=403, heading="This form is out of date", message=message)
