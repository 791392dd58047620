"""The real settings, less the slowness that only production needs."""

from okayed.settings import *  # noqa: F403
from okayed.settings import DATABASE_URL, DATABASES, INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "okayed.demo"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

if not DATABASE_URL:
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
