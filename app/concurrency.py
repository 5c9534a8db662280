"""Many threads wait for slow clients, while only a few at a time work and hold a database connection."""

import queue
import threading
from collections.abc import Callable, Iterable
from typing import IO, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

THREADS = 256
WORKING = 8
# The other threads are kept for requests without a body, such as pages and probes.
MOST_WITH_A_BODY = 200
TOO_MANY = b"The server is receiving too many uploads. Try again in a moment.\n"


class ConnectionPool:
    """A thread works only while it holds one of these connections."""

    def __init__(self, size: int) -> None:
        self._free: queue.LifoQueue[BaseDatabaseWrapper] = queue.LifoQueue()
        for _ in range(size):
            connection = connections.create_connection(DEFAULT_DB_ALIAS)
            connection.inc_thread_sharing()
            self._free.put(connection)

    def take(self) -> None:
        connections[DEFAULT_DB_ALIAS] = connection = self._free.get()
        connection.close_if_unusable_or_obsolete()

    def give_back(self) -> None:
        connection = connections[DEFAULT_DB_ALIAS]
        del connections[DEFAULT_DB_ALIAS]
        self._free.put(connection)


class _Input:
    """A request's body. The thread gives its connection back while it waits for the client."""

    def __init__(self, stream: IO[bytes], pool: ConnectionPool) -> None:
        self._stream, self._pool = stream, pool

    def read(self, *size: Any) -> bytes:
        return self._without_a_connection(self._stream.read, *size)

    def readline(self, *size: Any) -> bytes:
        return self._without_a_connection(self._stream.readline, *size)

    def _without_a_connection(self, read: Callable[..., bytes], *size: Any) -> bytes:
        if connections[DEFAULT_DB_ALIAS].in_atomic_block:
            return read(*size)
        self._pool.give_back()
        try:
            return read(*size)
        finally:
            self._pool.take()


def limited(application: WSGIApplication) -> WSGIApplication:
    """Runs the application on pooled connections. A response is sent after its connection is free."""
    pool, bodies = ConnectionPool(WORKING), threading.Semaphore(MOST_WITH_A_BODY)

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        has_a_body = environ.get("CONTENT_LENGTH", "") not in ("", "0")
        if has_a_body and not bodies.acquire(blocking=False):
            headers = [("Content-Type", "text/plain"), ("Retry-After", "10")]
            start_response("503 Service Unavailable", headers)
            return [TOO_MANY]
        environ["wsgi.input"] = _Input(environ["wsgi.input"], pool)
        try:
            pool.take()
            return application(environ, start_response)
        finally:
            pool.give_back()
            if has_a_body:
                bodies.release()

    return serve
