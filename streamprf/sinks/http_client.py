"""POST JSON to a URL that must stay out of every message and log record."""

# Loaded now: if the process forked while a sender's thread was importing it, the child's import would hang.
import encodings.idna  # noqa: F401
import logging
import threading
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3 import exceptions

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_FAILURES = (  # the first that fits; an exception's own text would cite the URL
    (exceptions.ProxyError, "the proxy cannot be used"),
    (exceptions.NameResolutionError, "its host is unknown"),
    (exceptions.NewConnectionError, "it cannot be reached"),
    (exceptions.TimeoutError, "it does not answer in time"),
    (exceptions.SSLError, "its certificate is not trusted, or TLS failed"),
    (exceptions.ProtocolError, "it broke off the connection"),
)

# urllib3 logs the URLs that it calls. Drop those records for our requests, and leave the program's own.
_thread = threading.local()
for _logger in "urllib3.connection", "urllib3.connectionpool":
    logging.getLogger(_logger).addFilter(lambda record: not getattr(_thread, "is_posting", False))


class Failure(NamedTuple):
    cause: str
    retry_after: float = 0  # the seconds that the receiver asks for


def post(url: str, body: str, timeout: float) -> Failure | None:
    """One try. None if the answer is 2xx. No redirect is followed."""
    _thread.is_posting = True
    try:
        headers = {"Content-Type": "application/json", "User-Agent": "streamprf"}
        with _connections(url) as pool:
            answer = pool.request(
                "POST",
                urllib3.util.parse_url(url)._replace(auth=None, fragment=None).url,
                body=body.encode(),
                headers=headers | urllib3.make_headers(basic_auth=_login(url)),
                timeout=timeout,
                retries=False,
                redirect=False,
                preload_content=False,  # the status is enough, and a body may be endless
            )
            answer.close()
        if 200 <= answer.status < 300:
            return None
        return Failure(f"it answers with status {answer.status}", _retry_after(answer))
    except Exception as error:
        causes = (words for kind, words in _FAILURES if isinstance(error, kind))
        return Failure(next(causes, type(error).__name__))
    finally:
        _thread.is_posting = False


def _retry_after(answer: urllib3.BaseHTTPResponse) -> float:
    try:
        return urllib3.Retry().get_retry_after(answer) or 0
    except exceptions.InvalidHeader:
        return 0


def _connections(url: str) -> urllib3.PoolManager:
    """Through the proxy that the environment names, if any."""
    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    if not proxy or parts.hostname in _LOOPBACK or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return urllib3.PoolManager()
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    return urllib3.ProxyManager(proxy, proxy_headers=urllib3.make_headers(proxy_basic_auth=_login(proxy)))


def _login(url: str) -> str | None:
    """The URL's `user:password`. urllib3 encodes it as Latin-1, so each character stands for one byte."""
    parts = urlsplit(url)
    if parts.username is None:
        return None
    return unquote(f"{parts.username}:{parts.password or ''}".encode().decode("latin-1"), "latin-1")
