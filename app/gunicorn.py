"""Gunicorn's settings."""

import os

from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "app.settings")

wsgi_app = "app.wsgi"
threads = 8
graceful_timeout = 20
# Longer than a proxy keeps an idle connection, so that it never sends on one that we have closed.
keepalive = 130
control_socket_disable = True
logconfig_dict = settings.LOGGING
