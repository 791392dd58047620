"""The shop's addresses. Only `okayed demo`, which is on loopback, opens them to people who have not signed in."""

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.urls import path

from okayed.demo import pages

app_name = "demo"

_CHAT = (
    ("", pages.shop, "shop"),
    ("updates/", pages.updates, "updates"),
    ("say/", pages.say, "say"),
    ("start-over/", pages.start_over, "start_over"),
)

if settings.OKAYED_DEMO:
    urlpatterns = [path(route, view, name=name) for route, view, name in _CHAT]
    urlpatterns.append(path("sign-in/", pages.sign_in_as, name="sign_in"))
else:
    urlpatterns = [path(route, login_required(view), name=name) for route, view, name in _CHAT]
