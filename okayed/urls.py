"""Every address that the server answers."""

from django.urls import URLPattern, URLResolver, include, path

from okayed import errors, navigation

urlpatterns: list[URLPattern | URLResolver] = [
    path("accounts/", include("okayed.signin")),
    path("start/", navigation.start, name="start"),
    path("", include("approvals.urls")),
    path("runs/", include("agent.pages.urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler429 = errors.too_many
