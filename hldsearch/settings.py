"""One settings file, fed by the environment. docs/configuration.md and access.md list them."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
from django.core.exceptions import ImproperlyConfigured

from hldsearch import environment as env
from searchapp.runtime import limits
from searchapp.text.group_lists import groups_in_setting

django_stubs_ext.monkeypatch()

HLD_DATA_DIR = env.open_data_folder()
HLD_SERVER_URL = env.server_url()
HLD_HAS_DATA = env.has_data()
HLD_TOKEN = env.text("HLD_TOKEN")
HLD_DEMO = env.switch("HLD_DEMO")
HLD_PUBLIC_READ = env.switch("HLD_PUBLIC_READ")
HLD_PUBLIC_URL = env.url("HLD_PUBLIC_URL").rstrip("/")
HLD_DEFAULT_LAYERS = env.words("HLD_DEFAULT_LAYERS", "sources,notes")
if not set(HLD_DEFAULT_LAYERS) <= {"sources", "notes", "web"}:
    raise ImproperlyConfigured("HLD_DEFAULT_LAYERS may name only sources, notes and web.")

HLD_INDEX = env.switch("HLD_INDEX", default=True)
env.check_opensearch()
HLD_CONCURRENT_SEARCHES = env.number("HLD_CONCURRENT_SEARCHES", limits.CONCURRENT_SEARCHES, least=1)

HLD_COLLECTIONS = env.text("HLD_COLLECTIONS")
HLD_PULL_SECONDS = env.number("HLD_PULL_SECONDS", 60)
HLD_WEBHOOK_SECRET = env.text("HLD_WEBHOOK_SECRET")

BRAVE_SEARCH_API_KEY = env.text("BRAVE_SEARCH_API_KEY")
HLD_BRAVE_URL = env.url("HLD_BRAVE_URL", "https://api.search.brave.com/res/v1/web/search")
HLD_DUCKDUCKGO_URL = env.url("HLD_DUCKDUCKGO_URL", "https://html.duckduckgo.com/html/")
HLD_WEB_SEARCHES_PER_MINUTE = env.number("HLD_WEB_SEARCHES_PER_MINUTE", 30)

MIND_API_URL = env.url("MIND_API_URL").rstrip("/")
MIND_API_TOKEN = env.text("MIND_API_TOKEN")
MIND_COLLECTION = env.text("MIND_COLLECTION") or "fleet_notes"
MIND_SYNC_SECONDS = env.number("MIND_SYNC_SECONDS", 60)

DEBUG = False
SECRET_KEY = env.secret_key(HLD_DATA_DIR) if HLD_HAS_DATA else ""
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.words("HLD_ALLOWED_HOSTS")]
if HLD_PUBLIC_URL:
    _public = urlsplit(HLD_PUBLIC_URL)
    ALLOWED_HOSTS.append(_public.netloc.removesuffix(f":{_public.port}"))
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
HLD_TRUSTED_PROXIES = env.networks("HLD_TRUSTED_PROXIES")
if HLD_TRUSTED_PROXIES:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
if HLD_PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # Only a trusted proxy can tell which requests came over TLS.
    SECURE_SSL_REDIRECT = bool(HLD_TRUSTED_PROXIES)
# Monitors ask each host directly: over plain HTTP, and by its address.
HLD_MONITORED_PATHS = ("/healthz", "/readyz", "/metrics")
SECURE_REDIRECT_EXEMPT = [f"^{path[1:]}$" for path in HLD_MONITORED_PATHS]
# Whether HSTS covers subdomains, and is preloaded, is for the domain's owner to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

HLD_OIDC_ISSUER = env.url("HLD_OIDC_ISSUER")
HLD_OIDC_CLIENT_ID = env.text("HLD_OIDC_CLIENT_ID")
HLD_OIDC_CLIENT_SECRET = env.text("HLD_OIDC_CLIENT_SECRET")
if len({bool(HLD_OIDC_ISSUER), bool(HLD_OIDC_CLIENT_ID), bool(HLD_OIDC_CLIENT_SECRET)}) > 1:
    raise ImproperlyConfigured(
        "Set all of HLD_OIDC_ISSUER, HLD_OIDC_CLIENT_ID and HLD_OIDC_CLIENT_SECRET, or none."
    )
HLD_OIDC_SCOPES = env.words("HLD_OIDC_SCOPES")
HLD_OIDC_GROUPS_CLAIM = env.text("HLD_OIDC_GROUPS_CLAIM") or "groups"
HLD_OIDC_ADMIN_GROUP = env.text("HLD_OIDC_ADMIN_GROUP")
HLD_OIDC_ALLOWED_GROUPS = groups_in_setting(env.text("HLD_OIDC_ALLOWED_GROUPS"))
HLD_OIDC_ALLOWED_DOMAINS = [d.lower().lstrip("@") for d in env.words("HLD_OIDC_ALLOWED_DOMAINS")]
_everyone = env.switch("HLD_OIDC_ALLOW_EVERYONE")
if HLD_OIDC_ISSUER and not (HLD_OIDC_ALLOWED_GROUPS or HLD_OIDC_ALLOWED_DOMAINS or _everyone):
    raise ImproperlyConfigured(
        f"Everyone with an account at {HLD_OIDC_ISSUER} could read and write here. Set "
        "HLD_OIDC_ALLOWED_GROUPS or HLD_OIDC_ALLOWED_DOMAINS, or, if that is what you want, "
        "HLD_OIDC_ALLOW_EVERYONE=on."
    )
HLD_OIDC_RECHECK_SECONDS = env.number("HLD_OIDC_RECHECK_SECONDS", 300)
HLD_OIDC_GRACE_HOURS = env.number("HLD_OIDC_GRACE_HOURS", 24)
if not 0 < HLD_OIDC_RECHECK_SECONDS <= HLD_OIDC_GRACE_HOURS * 3600 <= 366 * 24 * 3600:
    raise ImproperlyConfigured(
        "HLD_OIDC_GRACE_HOURS must be from 1 to 8784 (a year), "
        "and HLD_OIDC_RECHECK_SECONDS at least 1 and no longer than that grace."
    )
HLD_OIDC_AUDIENCE = env.words("HLD_OIDC_AUDIENCE")
HLD_OIDC_MCP_SCOPES = env.words("HLD_OIDC_MCP_SCOPES", "openid profile")
HLD_PROXY_USER_HEADER = env.header("HLD_PROXY_USER_HEADER")
HLD_PROXY_GROUPS_HEADER = env.header("HLD_PROXY_GROUPS_HEADER")
HLD_PROXY_GROUPS_SEPARATOR = env.text("HLD_PROXY_GROUPS_SEPARATOR")
HLD_PROXY_SIGN_OUT_URL = env.text("HLD_PROXY_SIGN_OUT_URL", "/oauth2/sign_out")
if HLD_PROXY_USER_HEADER and not HLD_TRUSTED_PROXIES:
    raise ImproperlyConfigured("HLD_PROXY_USER_HEADER needs HLD_TRUSTED_PROXIES.")
if HLD_PROXY_USER_HEADER and HLD_OIDC_ALLOWED_GROUPS and not HLD_PROXY_GROUPS_HEADER:
    raise ImproperlyConfigured(
        "With a proxy, HLD_OIDC_ALLOWED_GROUPS needs HLD_PROXY_GROUPS_HEADER."
    )
HLD_LOCAL_PASSWORDS = env.switch("HLD_LOCAL_PASSWORDS", default=True)
if not (HLD_LOCAL_PASSWORDS or HLD_OIDC_ISSUER or HLD_PROXY_USER_HEADER):
    raise ImproperlyConfigured(
        "With HLD_LOCAL_PASSWORDS off, nobody could sign in. "
        "Set HLD_OIDC_ISSUER or HLD_PROXY_USER_HEADER."
    )

DATABASES = {"default": env.database(HLD_DATA_DIR)} if HLD_HAS_DATA else {}
_least = limits.CONNECTIONS_BESIDE_THE_POOLS + limits.LEAST_CONNECTIONS_OF_A_WORKER
HLD_DATABASE_CONNECTIONS = env.number(
    "HLD_DATABASE_CONNECTIONS", limits.DATABASE_CONNECTIONS, least=_least
)
# How many workers share those. `serve` knows, and gunicorn by itself reads this name too.
WEB_CONCURRENCY = env.number("WEB_CONCURRENCY", 0) or 4
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    # First, so that its `check` command and templates win over Django's.
    "searchapp",
    "whitenoise.runserver_nostatic",
    # Its pages are registered with the routes, so that a command need not load them.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "hldsearch.middleware.behind_proxies",
    "hldsearch.middleware.request_log",
    "hldsearch.middleware.any_host_for_monitors",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "searchapp.pages.browser.PolicyMiddleware",
    "searchapp.pages.errors.RequestGuardMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "searchapp.pages.auth.middleware.ExternalAuthMiddleware",
    "searchapp.pages.auth.sign_in.LongAdminUrlMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "hldsearch.urls"
WSGI_APPLICATION = "hldsearch.wsgi.application"

# The wheel maps templates/ and static/ into this package; a checkout keeps them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES = [
    {
        "BACKEND": "searchapp.runtime.templates.Templates",
        "NAME": "django",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "searchapp.pages.auth.sign_in.sign_in_options",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
# Served from where they are installed, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True

# No other site is told the address of a page, which holds the Query.
SECURE_REFERRER_POLICY = "same-origin"
CSRF_FAILURE_VIEW = "searchapp.pages.errors.form_expired"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "search"
# When a backend is taken out, the sessions that began through it end too.
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend"]
if HLD_LOCAL_PASSWORDS:
    AUTHENTICATION_BACKENDS.append("django.contrib.auth.backends.ModelBackend")
if HLD_OIDC_ISSUER or HLD_PROXY_USER_HEADER:
    AUTHENTICATION_BACKENDS.append("searchapp.access.sso.backend.ProviderBackend")
# By user and address together, so that nobody elsewhere can lock the on-call engineer out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = limits.SIGN_IN_FAILURES
AXES_COOLOFF_TIME = timedelta(minutes=limits.SIGN_IN_PAUSE_MINUTES)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_CALLABLE = "searchapp.pages.errors.locked_out"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.REQUEST_BYTES
TIME_ZONE = "UTC"
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "searchapp.api.auth.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["searchapp.api.auth.CallerPermission"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "searchapp.api.views.handle_error",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "HLD Search",
    "DESCRIPTION": "Deterministic search over Sources, fleet notes and the web. Every answer's "
    "`coverage` says what was not searched.",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SCHEMA_PATH_PREFIX": "/api/",
    "POSTPROCESSING_HOOKS": ["searchapp.api.openapi.complete"],
    # A session cannot be typed in, so its box on /api/docs/ would only swallow a pasted token.
    "AUTHENTICATION_WHITELIST": ["searchapp.api.auth.BearerAuthentication"],
    "SORT_OPERATIONS": False,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {
        "no_tokens": {"()": "hldsearch.logs.NoTokens"},
        # A 503 has its line in the log already.
        "only_faults": {"()": "django.utils.log.CallbackFilter", "callback": lambda r: r.exc_info},
    },
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["no_tokens"]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR", "filters": ["only_faults"]},
        "django.server": {"handlers": ["stderr"], "level": "ERROR", "propagate": False},
        "hldsearch.request": {"level": "INFO"},
        # It would repeat, for every attempt to connect, what is logged once.
        "psycopg.pool": {"level": "ERROR"},
        # Its warnings quote what was typed as a name, which is now and then a password.
        "axes": {"level": "ERROR"},
    },
}
