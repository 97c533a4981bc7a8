"""A small WSGI server whose clients cannot use up the process's files or threads."""

import socket
import threading
from contextlib import suppress
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

_MOST_CLIENTS = 32


class _Handler(WSGIRequestHandler):
    timeout = 10  # seconds that a client may stay silent

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, host: str, port: int, app: Any) -> None:
        """Serves from a thread of its own until it is closed."""
        self.address_family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        self._clients: dict[Any, None] = {}  # oldest first
        self._room = threading.Semaphore(_MOST_CLIENTS)
        super().__init__((host, port), _Handler)
        self.set_app(app)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        """A new client takes the place of the oldest, so idle ones cannot shut a scraper out."""
        if not self._room.acquire(blocking=False):
            for oldest in list(self._clients)[:1]:
                with suppress(OSError):
                    oldest.shutdown(socket.SHUT_RDWR)
            self._room.acquire()
        self._clients[request] = None
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        super().close_request(request)
        del self._clients[request]
        self._room.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that has stalled or left is no news."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()
