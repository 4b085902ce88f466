"""One settings file, fed by the environment. docs/configuration.md describes each name."""

from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
from django.core.exceptions import ImproperlyConfigured

from hldsearch import environment as env
from searchapp import limits

django_stubs_ext.monkeypatch()

HLD_DATA_DIR = env.open_data_folder()
HLD_DEMO = env.switch("HLD_DEMO")
HLD_PUBLIC_READ = env.switch("HLD_PUBLIC_READ")
HLD_PUBLIC_URL = env.url("HLD_PUBLIC_URL").rstrip("/")
HLD_DEFAULT_LAYERS = env.words("HLD_DEFAULT_LAYERS", "sources,notes")
if not set(HLD_DEFAULT_LAYERS) <= {"sources", "notes", "web"}:
    raise ImproperlyConfigured("HLD_DEFAULT_LAYERS may name only sources, notes and web.")

HLD_INDEX = env.switch("HLD_INDEX", default=True)
HLD_CONCURRENT_SEARCHES = env.number("HLD_CONCURRENT_SEARCHES", limits.CONCURRENT_SEARCHES)
if not HLD_CONCURRENT_SEARCHES:
    raise ImproperlyConfigured("HLD_CONCURRENT_SEARCHES must be at least 1.")

BRAVE_SEARCH_API_KEY = env.text("BRAVE_SEARCH_API_KEY")
HLD_BRAVE_URL = env.url("HLD_BRAVE_URL", "https://api.search.brave.com/res/v1/web/search")
HLD_DUCKDUCKGO_URL = env.url("HLD_DUCKDUCKGO_URL", "https://html.duckduckgo.com/html/")
HLD_WEB_SEARCHES_PER_MINUTE = env.number("HLD_WEB_SEARCHES_PER_MINUTE", 30)

MIND_API_URL = env.url("MIND_API_URL").rstrip("/")
MIND_API_TOKEN = env.text("MIND_API_TOKEN")
MIND_COLLECTION = env.text("MIND_COLLECTION") or "fleet_notes"
MIND_SYNC_SECONDS = env.number("MIND_SYNC_SECONDS", 60)

DEBUG = False
SECRET_KEY = env.secret_key(HLD_DATA_DIR)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.words("HLD_ALLOWED_HOSTS")]
if HLD_PUBLIC_URL:
    _public = urlsplit(HLD_PUBLIC_URL)
    ALLOWED_HOSTS.append(_public.netloc.removesuffix(f":{_public.port}"))
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]

DATABASES = {"default": env.database(HLD_DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    # First, so that its `check` command and templates win over Django's.
    "searchapp",
    "whitenoise.runserver_nostatic",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "searchapp.pages.policy.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "hldsearch.urls"
WSGI_APPLICATION = "hldsearch.wsgi.application"

# The wheel maps templates/ and static/ into this package; a checkout keeps them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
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
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
# A note of the largest size can be six times as long once it is escaped for JSON or a form.
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 1024 * 1024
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
    "EXCEPTION_HANDLER": "searchapp.api.errors.handle",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "HLD Search",
    "DESCRIPTION": "Deterministic search over Sources, fleet notes and the web. Every answer's "
    "`coverage` says what was not searched.",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SCHEMA_PATH_PREFIX": "/api/",
    "POSTPROCESSING_HOOKS": ["searchapp.api.docs.complete"],
    "SORT_OPERATIONS": False,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"no_tokens": {"()": "hldsearch.logs.NoTokens"}},
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["no_tokens"]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "django.server": {"handlers": ["stderr"], "level": "INFO", "propagate": False},
    },
}
