"""The case database. Importing this package sets Django up, so only code that has cases to read does."""

import os

import django
from django.conf import settings

# Nothing here is asynchronous, but a notebook runs an event loop, and Django would refuse to work beside it.
os.environ.setdefault("DJANGO_ALLOW_ASYNC_UNSAFE", "true")

settings.configure(
    INSTALLED_APPS=[
        "django.contrib.contenttypes",
        "django.contrib.auth",
        "django.contrib.sessions",
        "fraud_assets.cases.db.apps.Cases",
    ],
    # Roles are granted by domain, so the tables of Django's groups and permissions are not made.
    MIGRATION_MODULES={"auth": None, "contenttypes": None},
    AUTH_USER_MODEL="cases.Person",
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    # No database is named here: `open_cases` gives each thread that of its home.
    DATABASES={},
    TIME_ZONE=None,
    USE_I18N=False,
    LOGGING_CONFIG=None,
)
django.setup()
# Set only now, since Django would change the zone of the whole process to it.
settings.TIME_ZONE = "UTC"
