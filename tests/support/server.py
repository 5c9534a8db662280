"""A real `graphtriage serve`, and a client that uses it as a browser does."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import requests

from benchmarks.services import wait_for

PROGRAM = str(Path(sys.executable).with_name("graphtriage"))
# Most tests need one engine at most.
ON_DEMAND = {"GRAPHTRIAGE_WARM_ENGINES": "none"}

# Runs a command on what looks to it like a kernel without Landlock.
WITHOUT_LANDLOCK = [
    sys.executable,
    "-c",
    (
        "import errno, os, sys, pyseccomp as s; f = s.SyscallFilter(s.ALLOW); "
        "f.add_rule(s.ERRNO(errno.ENOSYS), 444); f.load(); os.execv(sys.argv[1], sys.argv[1:])"
    ),
]


class Server:
    def __init__(self, folder, environment=None, prefix=(), program=PROGRAM):
        self.folder, self.environment = folder, {**os.environ, **(environment or {})}
        self.process = subprocess.Popen(
            [*prefix, program, "serve", "--port", "0", "--data-dir", folder],
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder.parent,
            env=self.environment,
        )
        self.url = self.process.stdout.readline().split()[-1].rstrip("/")
        self.link = self.process.stdout.readline().split()[-1]
        self.http = requests.Session()
        self.http.trust_env = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        status = self.process.wait(30)
        self.process.stdout.close()
        return status

    def sign_in(self):
        self.http.get(self.link).raise_for_status()
        return self

    def post(self, url, files=None, **fields):
        fields["csrfmiddlewaretoken"] = self.http.cookies["graphtriage_csrf"]
        response = self.http.post(url, data=fields, files=files, allow_redirects=False)
        assert response.status_code == 302, response.text
        return response.headers["Location"]

    def upload(self, path, **options):
        """The run's path."""
        files = {"file": (path.name, path.read_bytes())}
        return self.post(f"{self.url}/projects/default/upload/", files, **options)

    def token(self, project="default"):
        command = [PROGRAM, "token", "create", "--project", project, "--data-dir", self.folder]
        return subprocess.check_output(command, text=True, env=self.environment).removesuffix("\n")

    def page(self, path):
        return self.http.get(self.url + path).text

    def report(self, run):
        def finished():
            response = self.http.get(f"{self.url}{run}report/json/")
            return response.ok and response.json()

        return wait_for(finished, "the report")

    def processes(self):
        """Every process below the server, by pid, with its command line."""
        return descendants(self.process.pid)


def descendants(pid):
    found = {}
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found[child.pid] = " ".join(child.cmdline())
    return found


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
