"""A small HTTP server on loopback that notes what it is sent."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    extra_headers = {}

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append((self.path, self.headers, body))
        status, answer = self.server.answer(self, body)
        self.send_response(status)
        for header in ({"Location": "/elsewhere", "Retry-After": "0"} | self.extra_headers).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_HEAD = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def receiver(answer=lambda request, body: (200, b"")):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.received, server.answer = [], answer
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()
