"""The real settings, on a data folder that is thrown away and with none of the caller's services."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith("GRAPHTRIAGE_") or name in ("DATABASE_URL", "REDIS_URL"):
        del os.environ[name]
if "TEST_DATABASE_URL" in os.environ:
    os.environ["DATABASE_URL"] = os.environ["TEST_DATABASE_URL"]
if "TEST_REDIS_URL" in os.environ:
    os.environ["REDIS_URL"] = os.environ["TEST_REDIS_URL"]
os.environ["GRAPHTRIAGE_DATA_DIR"] = tempfile.mkdtemp(prefix="graphtriage-tests-")
atexit.register(shutil.rmtree, os.environ["GRAPHTRIAGE_DATA_DIR"], ignore_errors=True)

from app.settings import *  # noqa: E402, F403
from app.settings import DATA_DIR, DATABASES  # noqa: E402

# On disk, as in production, so that threads really contend for it.
if "DATABASE_URL" not in os.environ:
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
