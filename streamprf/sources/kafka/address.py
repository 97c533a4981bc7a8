"""What a `kafka://` URL names, and the settings that its client gets."""

import re
from collections.abc import Mapping
from typing import NamedTuple

_BROKER = r"(?:[\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?"
_URL = re.compile(
    rf"kafka://({_BROKER}(?:,{_BROKER})*)/([\w.-]{{1,249}})(?:/(\d{{1,9}}(?:\+\d{{1,9}})*))?/?", re.I | re.A
)

# Counting each message once rests on these, so `input.kafka` cannot change them.
FIXED = {
    "allow.auto.create.topics": "false",
    "auto.offset.reset": "error",
    "enable.auto.commit": "false",
    "enable.auto.offset.store": "false",
    "enable.partition.eof": "true",
    "isolation.level": "read_committed",
}
_DEFAULTS = {
    "client.id": "streamprf",
    "group.id": "streamprf",  # the client wants one, though it joins no group
    "fetch.queue.backoff.ms": "10",  # else a full queue stops the fetching for a second
    "reconnect.backoff.max.ms": "2000",
}


class Address(NamedTuple):
    brokers: str
    topic: str
    partitions: frozenset[int] | None  # None for all

    @classmethod
    def parse(cls, url: str) -> "Address":
        """The error does not cite the URL, which may hold a password.

        >>> Address.parse("kafka://broker:9092/scored/0+1")
        Address(brokers='broker:9092', topic='scored', partitions=frozenset({0, 1}))
        """
        if not (found := _URL.fullmatch(url)):
            raise ValueError(
                "write a topic as kafka://HOST:PORT/TOPIC, or some of its partitions as "
                "kafka://HOST:PORT/TOPIC/0+1; passwords and other settings go under input.kafka"
            )
        return cls(found[1], found[2], frozenset(map(int, found[3].split("+"))) if found[3] else None)

    @property
    def url(self) -> str:
        """Of the whole topic."""
        return f"kafka://{self.brokers}/{self.topic}"


def client_settings(address: Address, given: Mapping[str, str], *, follow: bool) -> dict[str, str]:
    settings = _DEFAULTS | {"fetch.wait.max.ms": "100" if follow else "5"} | dict(given) | FIXED
    more = [settings.pop(key, "") for key in ("bootstrap.servers", "metadata.broker.list")]
    return settings | {"bootstrap.servers": ",".join(filter(None, [address.brokers, *more]))}
