"""Every address that the server answers."""

from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

from okayed import errors, navigation
from okayed.api import api
from okayed.demo import launch

urlpatterns: list[URLPattern | URLResolver] = [
    path("api/v1/", api.urls),
    path("accounts/", include("okayed.signin.urls")),
    path("start/", navigation.start, name="start"),
    path("", include("approvals.urls")),
    path("runs/", include("agent.pages.urls")),
]
if settings.OKAYED_AGENTS == launch.AGENTS:
    urlpatterns.append(path("shop/", include("okayed.demo.urls")))

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler429 = errors.too_many
