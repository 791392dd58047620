"""Nobody signs up and no mail is sent, so only these parts of allauth are mounted."""

from allauth.account import views as account
from allauth.mfa.recovery_codes import views as codes
from allauth.mfa.totp import views as totp
from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

from okayed.signin import views

urlpatterns: list[URLPattern | URLResolver] = [
    path("login/", account.login, name="account_login"),
    path("logout/", account.logout, name="account_logout"),
    path("inactive/", account.account_inactive, name="account_inactive"),
    path("password/change/", account.password_change, name="account_change_password"),
    path("password/set/", views.no_password, name="account_set_password"),
    path("reauthenticate/", account.reauthenticate, name="account_reauthenticate"),
    path("two-step/", views.on_first_use("allauth.mfa.base.views.index"), name="mfa_index"),
    path("two-step/code/", views.enter_code, name="mfa_authenticate"),
    path("two-step/confirm/", views.on_first_use("allauth.mfa.base.views.reauthenticate"), name="mfa_reauthenticate"),
    path("two-step/on/", views.activate_totp, name="mfa_activate_totp"),
    path("two-step/off/", totp.deactivate_totp, name="mfa_deactivate_totp"),
    path("two-step/recovery/", codes.view_recovery_codes, name="mfa_view_recovery_codes"),
    path("two-step/recovery/new/", codes.generate_recovery_codes, name="mfa_generate_recovery_codes"),
    path("two-step/recovery/download/", codes.download_recovery_codes, name="mfa_download_recovery_codes"),
]
if settings.OKAYED_OIDC:
    urlpatterns.append(path("sso/", include("okayed.signin.sso")))
