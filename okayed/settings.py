"""Django settings, all taken from the environment."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from approvals import limits
from approvals.notify import config as notify
from okayed import home, logs
from okayed.demo import launch
from okayed.signin import provider

env = environ.Env()


def _count(name: str, *, default: int) -> int:
    text = env.str(name, default="").strip() or str(default)
    if not text.isdecimal() or int(text) < 1:
        raise ImproperlyConfigured(f"{name} must be a whole number above zero, not {text!r}.")
    return int(text)


def _switch(name: str) -> bool:
    """Stricter than env.bool, which reads a misspelt "true" as off."""
    text = env.str(name, default="").strip().lower() or "false"
    if text not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ImproperlyConfigured(f"{name} must be true or false, not {text!r}.")
    return text in ("true", "yes", "on", "1")


def _address(name: str) -> str:
    text: str = env.str(name, default="").strip()
    try:
        _ = urlsplit(text).port
    except ValueError:
        raise ImproperlyConfigured(f"{name} has a malformed host or port. Percent-encode any password in it.") from None
    return text


# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
ASSETS = _package if (_package / "templates").is_dir() else _package.parent

OKAYED_HOME = home.data_folder()
OKAYED_AGENTS = env.str("OKAYED_AGENTS", default="")
OKAYED_URL = _address("OKAYED_URL").rstrip("/")
OKAYED_SIGNING_KEY = env.str("OKAYED_SIGNING_KEY", default="") or home.secret(OKAYED_HOME / "signing.key")
OKAYED_RATE_LIMIT = _count("OKAYED_RATE_LIMIT", default=30_000)
OKAYED_WORKER_THREADS = _count("OKAYED_WORKER_THREADS", default=450)
OKAYED_NOTIFY = notify.from_environment(env.ENVIRON)
OKAYED_RUNNER = "agent.bridge.AgentRunner"

SECRET_KEY = env.str("OKAYED_SECRET_KEY", default="") or home.secret(OKAYED_HOME / "secret.key")
DEBUG = False

_url = urlsplit(OKAYED_URL)
if OKAYED_URL and (_url.scheme not in ("http", "https") or not _url.hostname or _url.path):
    raise ImproperlyConfigured(f"OKAYED_URL must look like https://approvals.example.com, not {OKAYED_URL!r}.")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *([_url.hostname] if _url.hostname else [])]
CSRF_TRUSTED_ORIGINS = [OKAYED_URL] if OKAYED_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _url.scheme == "https"
SECURE_SSL_HOST = _url.netloc
SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60 if SECURE_SSL_REDIRECT else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = True
# Browsers preload HSTS only for a whole domain, which is its owner's choice.
SILENCED_SYSTEM_CHECKS = ["security.W021"]
SESSION_COOKIE_NAME = "okayed_session"
CSRF_COOKIE_NAME = "okayed_csrf"
CSRF_FAILURE_VIEW = "okayed.errors.csrf_failure"
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.BODY_BYTES

INSTALLED_APPS = [
    "okayed",
    "agent",
    "approvals",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "django_htmx",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "okayed.middleware.ProtectiveHeaders",
    "approvals.api.middleware.problem_documents",
    "okayed.middleware.ViewerZone",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "okayed.signin.required.RequireTotp",
]

ROOT_URLCONF = "okayed.urls"
TEMPLATES: list[dict[str, Any]] = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "okayed.navigation.shell",
                "okayed.signin.context.signin",
            ],
        },
    },
]

OKAYED_DEMO = launch.launched
if OKAYED_AGENTS == launch.AGENTS:
    INSTALLED_APPS.append("okayed.demo")
    TEMPLATES[0]["OPTIONS"]["context_processors"].append("okayed.demo.pages.shell")
if OKAYED_DEMO:
    SESSION_COOKIE_NAME = "okayed_demo_session"  # Cookies ignore ports, and a real server may share this host.

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
SERVESTATIC_USE_FINDERS = True

USE_TZ = True
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "approvals.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator",
        "OPTIONS": {"user_attributes": ("username", "email")},
    },
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "start"
ACCOUNT_ADAPTER = "okayed.signin.adapters.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"username"}
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True

OKAYED_REQUIRE_TOTP = _switch("OKAYED_REQUIRE_TOTP")
MFA_ADAPTER = "okayed.signin.adapters.TotpAdapter"
MFA_TOTP_ISSUER = "Okayed"
MFA_TOTP_TOLERANCE = 1  # A code typed as it changes still works.

OKAYED_OIDC = provider.from_environment(env.ENVIRON)
if OKAYED_OIDC:
    # Slow to import. Nothing depends on their tables, so they can be migrated whenever this is turned on.
    INSTALLED_APPS += ["allauth.socialaccount", "allauth.socialaccount.providers.openid_connect"]
    SOCIALACCOUNT_ADAPTER = "okayed.signin.sso.Adapter"
    SOCIALACCOUNT_PROVIDERS = OKAYED_OIDC.for_allauth()
    SOCIALACCOUNT_LOGIN_ON_GET = True  # See templates/socialaccount/link.html.

# Counts failed sign-ins, in each web process. Not in Redis: people must be able to sign in while it is down.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 100_000}}}

DATABASE_URL = _address("DATABASE_URL")
REDIS_URL = _address("REDIS_URL")
if DATABASE_URL and urlsplit(DATABASE_URL).scheme not in ("postgres", "postgresql"):
    raise ImproperlyConfigured("DATABASE_URL must start with postgresql://. Leave it unset to use SQLite.")
if REDIS_URL and urlsplit(REDIS_URL).scheme not in ("redis", "rediss"):
    raise ImproperlyConfigured("REDIS_URL must start with redis:// or rediss://.")
if REDIS_URL and not DATABASE_URL:
    raise ImproperlyConfigured("REDIS_URL is set but DATABASE_URL is not. Workers need PostgreSQL: set both.")

DATABASES: dict[str, dict[str, Any]]
if DATABASE_URL:
    DATABASES = {"default": env.db_url_config(DATABASE_URL)}
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
    DATABASES["default"]["OPTIONS"] = {
        # Giving up early restarts the pool's back-off, so it is back soon after the database is.
        "pool": {"min_size": 2, "max_size": 20, "timeout": 10, "reconnect_timeout": 3},
        "prepare_threshold": 1,  # Only for approvals.models.statements: the ORM's cursors never prepare.
        # A process that freezes inside an action must not keep the gate locked.
        # Compiling a query to machine code takes longer than any page's queries do without it.
        "options": "-c idle_in_transaction_session_timeout=10s -c jit=off",
        **DATABASES["default"].get("OPTIONS", {}),
    }
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": home.private_file(OKAYED_HOME / "okayed.sqlite3"),
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
            },
        }
    }

CHANNEL_LAYERS: dict[str, dict[str, Any]]
if REDIS_URL:
    CHANNEL_LAYERS = {
        "default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
    }
else:
    CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"capacity": 10_000}}}

# A message only says "look at this run", and the sweeper repeats a lost one: nothing is stored, retried or redelivered.
CELERY_BROKER_READ_URL = CELERY_BROKER_WRITE_URL = REDIS_URL  # These outrank another project's CELERY_BROKER_URL.
CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": "required"} if REDIS_URL.startswith("rediss:") else None
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "ack_emulation": False,
    "max_retries": 0,
    "socket_connect_timeout": 1,
    "socket_timeout": 2,
    "socket_keepalive": True,
}
CELERY_BROKER_POOL_LIMIT = 1_000  # Connections open on demand. No publisher queues behind one that is timing out.
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_RESULT_BACKEND_THREAD_SAFE = True  # There is none. Otherwise each request's thread builds its own stand-in.
CELERY_TASK_DEFAULT_QUEUE = "okayed"
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = OKAYED_WORKER_THREADS
CELERY_WORKER_PREFETCH_MULTIPLIER = 0  # Threads acknowledge only when the consumer next wakes, so a limit stalls it.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True  # There are none; left unset, Celery warns.
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_REDIRECT_STDOUTS = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"lines": {"()": logs.Formatter, "exception_text": _switch("OKAYED_LOG_EXCEPTION_TEXT")}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "lines", "filters": [logs.without_sdk_detail]}
    },
    "loggers": {
        # Its traceback would point at ALLOWED_HOSTS. The page that the visitor gets names OKAYED_URL.
        "django.security.DisallowedHost": {"level": "CRITICAL"},
        "okayed.working": {"level": "INFO"},
        "httpx2": {"level": "WARNING"},  # Below that it logs each URL, and a webhook's is a secret.
        "approvals.actions.verification": {"level": "INFO"},  # Checkpoints leave the machine with the process log.
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}
