"""A client for each kind of store, set up from that store's usual environment."""

import configparser
import os
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

from pyarrow import fs

from streamprf.errors import StoreError

_AWS_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)
_AZURE_KEYS = ("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY")
_SECRETS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_STORAGE_SAS_TOKEN", *_AZURE_KEYS)
_PROFILE_CREDENTIALS = ("aws_access_key_id", "credential_process", "role_arn", "sso_account_id")


class Route(NamedTuple):
    """Where S3 is. It holds no secret, so a run can send it to its workers."""

    region: str | None
    endpoint: str | None

    @classmethod
    def here(cls) -> "Route":
        profile = _aws_profile()
        return cls(
            _variable("AWS_REGION", "AWS_DEFAULT_REGION") or profile.get("region"),
            _variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL") or profile.get("endpoint_url"),
        )


def locate(url: str, route: Route) -> tuple[Any, str]:
    """The file system that holds a URL, and the path there."""
    scheme, _, rest = url.partition("://")
    authority, slash, key = rest.partition("/")
    bucket, _, host = authority.partition("@")
    if "//" in rest:
        raise StoreError(
            f"cannot read {url}: PyArrow opens no key with two slashes in a row; "
            "rename it, or leave it out with a glob"
        )
    try:
        return _client(scheme, host, route, os.getpid()), bucket + slash + key
    except ImportError:
        raise StoreError(
            f"cannot read {scheme}:// with this build of PyArrow; use PyPI's: pip install pyarrow"
        ) from None


def secrets() -> list[str]:
    return [os.environ.get(name, "") for name in _SECRETS]


def lacks_credentials(url: str) -> bool:
    """The AWS client sends its requests unsigned if it finds none. The other clients say so themselves."""
    found = _variable(*_AWS_CREDENTIALS) or any(map(_aws_profile().get, _PROFILE_CREDENTIALS))
    return url.startswith("s3://") and not found


@cache
def _client(scheme: str, host: str, route: Route, process: int) -> Any:
    """One for each process, since a fork must not share connections."""
    if scheme == "s3":
        return _s3(route)
    return _google() if scheme == "gs" else _azure(host)


def _s3(route: Route) -> Any:
    """A worker may reach the store by another address than the run does, so its own settings come first."""
    own = Route.here()
    return fs.S3FileSystem(
        region=own.region or route.region or "us-east-1",
        endpoint_override=own.endpoint or route.endpoint,
        connect_timeout=3,
        request_timeout=10,  # without a byte
    )


def _google() -> Any:
    options: dict[str, Any] = {"retry_time_limit": timedelta(seconds=5)}
    if emulator := _variable("STORAGE_EMULATOR_HOST"):
        scheme, _, address = emulator.rpartition("://")
        options |= {"anonymous": True, "scheme": scheme or "http", "endpoint_override": address}
    return fs.GcsFileSystem(**options)


def _azure(host: str) -> Any:
    account, _, domain = host.partition(".")
    if not (name := account or _variable("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT")):
        raise StoreError(
            "cannot read abfs:// without a storage account; "
            "write abfs://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or set AZURE_STORAGE_ACCOUNT"
        )
    options = {}
    if cloud := domain.partition(".")[2]:  # such as core.windows.net
        options = {"blob_storage_authority": f".blob.{cloud}", "dfs_storage_authority": f".dfs.{cloud}"}
    if key := _variable(*_AZURE_KEYS):
        options["account_key"] = key
    elif token := _variable("AZURE_STORAGE_SAS_TOKEN"):
        options["sas_token"] = "?" + token.removeprefix("?")  # Arrow appends it to the address as it is
    return fs.AzureFileSystem(name, **options)


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _aws_profile() -> dict[str, str]:
    name, files = _variable("AWS_PROFILE") or "default", configparser.RawConfigParser(strict=False)
    for variable, usual in ("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials"):
        with suppress(configparser.Error, UnicodeError):
            files.read(os.path.expanduser(_variable(variable) or f"~/.aws/{usual}"))
    sections = [files[each] for each in (f"profile {name}", name) if each in files]
    return {key: value for section in sections for key, value in section.items()}
