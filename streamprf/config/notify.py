"""The key `notify`, as the webhooks to call."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import yaml

from streamprf.config.nodes import Setting
from streamprf.config.secrets import Secret


@dataclass(frozen=True)
class Webhook:
    name: str  # for messages; any part of the URL may be secret, even the host
    url: str = field(repr=False)
    written: str = field(repr=False)  # the URL before its variables were filled in


def read_entry(setting: Setting) -> Secret:
    """`{webhook: URL}`. A slip such as `{webhook:URL}` makes the URL a key, which must not be cited."""
    keys = [key.value for key, _ in setting.node.value] if isinstance(setting.node, yaml.MappingNode) else []
    if any("/" in str(key) for key in keys) or not (url := setting.section(["webhook"])["webhook"]).is_set:
        setting.fail('write each entry as {webhook: "URL"}, with a space after the colon')
    return Secret(url)


def webhooks(entries: Sequence[Secret]) -> tuple[Webhook, ...]:
    found = []
    for number, entry in enumerate(entries, 1):
        variables = f" ({', '.join(entry.variables)})" if entry.variables else ""
        name, url = f"webhook {number}{variables}", entry.reveal().strip()
        if not _is_http(url):
            entry.fail(f"{name} has no valid URL; give one such as https://host/path, with no blanks")
        found.append(Webhook(name, url, entry.written))
    return tuple(found)


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_address and parts.scheme in ("http", "https") and url.isprintable() and " " not in url
