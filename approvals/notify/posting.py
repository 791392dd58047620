"""One HTTP delivery."""

import httpx2

from approvals import limits
from approvals.notify.config import Address
from approvals.notify.following import Undelivered


def post(address: Address, body: str, headers: dict[str, str] | None = None) -> None:
    """The answer's body is never read. The library's own errors are not passed on, because they can name the URL."""
    try:
        with httpx2.stream(
            "POST",
            address.url,
            content=body,
            headers={"Content-Type": "application/json", "User-Agent": "Okayed"} | (headers or {}),
            timeout=limits.NOTIFY_TIMEOUT_SECONDS,
            follow_redirects=False,
        ) as response:
            status = response.status_code
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Undelivered(f"It could not be reached ({type(error).__name__}).") from None
    if response.is_redirect:
        raise Undelivered(f"It answered {status}, and redirects are not followed. Give its final address.")
    if not response.is_success:
        raise Undelivered(f"It answered {status}.")
