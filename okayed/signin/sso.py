"""Single sign-on by OpenID Connect. Imported only when a provider is set."""

import logging
from collections.abc import Callable
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers.base.constants import AuthProcess
from allauth.socialaccount.providers.base.provider import ProviderException
from allauth.socialaccount.providers.openid_connect import views
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path
from requests import RequestException

from approvals.actions.signins import add_from_provider
from approvals.actions.transaction import action
from approvals.actors import Actor
from approvals.pages.guard import page

logger = logging.getLogger(__name__)


class Adapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """An identity that is new here gets a new account, and is never joined to one that exists."""
        account = sociallogin.account
        if str(account.extra_data.get("id_token", {}).get("sub")) != account.uid:
            raise ProviderException("The ID token is missing, or is about someone else.")
        sociallogin.state["process"] = AuthProcess.LOGIN
        if not sociallogin.is_existing:
            claims = account.extra_data["userinfo"]
            email = str(claims.get("email") or "")
            with action():
                account.user = sociallogin.user = add_from_provider(
                    name=str(claims.get("preferred_username") or email),
                    email=email if any(address.verified for address in sociallogin.email_addresses) else "",
                )
                account.save()

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, extra_context: Any = None
    ) -> None:
        if exception:
            logger.warning("Single sign-on failed: %r", exception)
        raise ImmediateHttpResponse(_failed(request, status=401))


def _failed(http: HttpRequest, *, status: int) -> HttpResponse:
    return render(http, "socialaccount/failed.html", {"unreachable": status == 502}, status=status)


def _or_unreachable(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """allauth lets a failure to read the discovery document escape."""

    def guarded(http: HttpRequest, provider_id: str) -> HttpResponseBase:
        try:
            return view(http, provider_id)
        except RequestException as error:
            logger.warning("The provider at OKAYED_OIDC_URL cannot be read: %r", error)
            return _failed(http, status=502)

    return guarded


@page()
def confirm(http: HttpRequest, actor: Actor) -> HttpResponse:
    """Stands in for "confirm your password" for someone who has none."""
    return render(http, "socialaccount/confirm.html")


_provider = {"provider_id": settings.OKAYED_OIDC.id} if settings.OKAYED_OIDC else {}
urlpatterns = [
    path("login/", _or_unreachable(views.login), _provider, name="openid_connect_login"),
    path("callback/", _or_unreachable(views.callback), _provider, name="openid_connect_callback"),
    path("confirm/", confirm, name="sso_confirm"),
]
