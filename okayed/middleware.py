"""What every response needs. Both classes run on the event loop under ASGI, so a long poll blocks no thread here."""

from collections.abc import Callable
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from asgiref.sync import iscoroutinefunction, markcoroutinefunction
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
)
ZONE_COOKIE = "okayed_zone"

_known_zones = cache(available_timezones)


class _Hooks:
    """Like Django's MiddlewareMixin, without its trip to a thread for each hook."""

    sync_capable = async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self.is_async = iscoroutinefunction(get_response)
        if self.is_async:
            markcoroutinefunction(self)

    def __call__(self, http: HttpRequest) -> Any:
        if self.is_async:
            return self._call_async(http)
        self.before(http)
        return self.after(self.get_response(http))

    async def _call_async(self, http: HttpRequest) -> HttpResponseBase:
        self.before(http)
        return self.after(await self.get_response(http))

    def before(self, http: HttpRequest) -> None:
        pass

    def after(self, response: HttpResponseBase) -> HttpResponseBase:
        return response


class ProtectiveHeaders(_Hooks):
    def after(self, response: HttpResponseBase) -> HttpResponseBase:
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response


class ViewerZone(_Hooks):
    """Shows times in the zone that base.js stored."""

    def before(self, http: HttpRequest) -> None:
        zone = http.COOKIES.get(ZONE_COOKIE)
        if zone and zone in _known_zones():
            timezone.activate(zone)

    def after(self, response: HttpResponseBase) -> HttpResponseBase:
        timezone.deactivate()
        return response
