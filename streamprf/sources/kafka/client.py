"""All that is asked of librdkafka about one topic, and which of its errors are worth waiting out."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from streamprf.errors import ConfigError, UserError
from streamprf.sources.kafka.address import Address, client_settings

try:
    from confluent_kafka import (
        OFFSET_BEGINNING,
        OFFSET_END,
        Consumer,
        KafkaError,
        KafkaException,
        TopicPartition,
    )
    from confluent_kafka import Message as Message
except ImportError:
    raise ConfigError(
        'kafka:// needs confluent-kafka; in a checkout of streamprf, run: pip install ".[kafka]"'
    ) from None

_TIMEOUT = 2.0  # seconds for one request; a slow connection goes on being made after it
_REFUSALS = (
    KafkaError._AUTHENTICATION,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
)
_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)  # its lines may cite settings


class Unavailable(Exception):
    """The topic cannot be read just now. The text says why."""


class Listing(NamedTuple):
    cluster: str
    # For each partition, its oldest offset and the one after its last settled message. That end stays before
    # an open transaction. Empty if there is no such topic.
    ranges: dict[int, range]


class Fetched(NamedTuple):
    messages: list[Any]
    ends: dict[int, int]  # the offsets at which partitions were found to end
    problem: str | None  # what came after the messages; the fetching must start anew


class Client:
    """Questions have a connection of their own, since on one they would queue behind each waiting fetch."""

    def __init__(self, address: Address, settings: Mapping[str, str], *, follow: bool) -> None:
        self._address, self._given = address, settings
        self._settings = client_settings(address, settings, follow=follow)
        self._complaint: Any = None  # the most telling error since the last answer
        self._asker = self._connect()
        self._fetcher: Any = None
        self._assigned: set[int] = set()

    def look(self) -> Listing:
        name = self._address.topic
        with self._asking():
            metadata = self._asker.list_topics(name, timeout=_TIMEOUT)
            topic, cluster = metadata.topics[name], metadata.cluster_id or self._address.brokers
            if topic.error and topic.error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise KafkaException(topic.error)
            numbers = sorted(
                filter((self._address.partitions or topic.partitions).__contains__, topic.partitions)
            )
            starts, ends = self._offsets(numbers, OFFSET_BEGINNING), self._offsets(numbers, OFFSET_END)
        return Listing(cluster, {number: range(starts[number], ends[number]) for number in numbers})

    def peek(self, offsets: Mapping[int, int]) -> dict[int, Any]:
        """For each partition the first message from that offset on, or None."""
        found: dict[int, Any] = {}
        with self._asking():
            self._asker.incremental_assign(self._places(offsets))
            try:
                while len(found) < len(offsets):
                    if (message := self._asker.poll(2 * _TIMEOUT)) is None:
                        raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
                    error, number = message.error(), message.partition()
                    if error and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                        continue
                    if error and error.code() != KafkaError._PARTITION_EOF:
                        raise KafkaException(error)
                    found[number] = None if error else message
                    self._asker.incremental_unassign(self._places({number: 0}))
            finally:
                self._asker.incremental_unassign(self._places(dict.fromkeys(offsets.keys() - found, 0)))
        return found

    def fetch(self, offsets: Mapping[int, int], count: int, seconds: float) -> Fetched:
        """The next messages of these partitions. An offset matters only where fetching begins."""
        fetcher = self._fetcher = self._fetcher or self._connect()
        with self._translating():
            if self._assigned != offsets.keys():
                fetcher.incremental_unassign(self._places(dict.fromkeys(self._assigned - offsets.keys(), 0)))
                new = {number: offsets[number] for number in offsets.keys() - self._assigned}
                fetcher.incremental_assign(self._places(new))
                self._assigned = set(offsets)
            messages = fetcher.consume(count, seconds)
        errors = list(map(Message.error, messages))
        if not any(errors):
            return Fetched(messages, {}, None)
        kept, ends = [], {}
        for message, error in zip(messages, errors, strict=True):
            if error is None:
                kept.append(message)
            elif error.code() == KafkaError._PARTITION_EOF:
                ends[message.partition()] = message.offset()
            elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:  # no group is needed
                # librdkafka would go on past a batch that it cannot unpack, so what follows is dropped.
                return Fetched(kept, ends, self._explain(error))
        return Fetched(kept, ends, None)

    def first(self, partition: int, offset: int, count: int) -> list[Any]:
        """So many messages from that offset on, or as many as there are."""
        found: list[Any] = []
        deadline = time.monotonic() + _TIMEOUT
        while len(found) < count:
            messages, ends, problem = self.fetch({partition: offset}, count - len(found), 0.05)
            found += messages
            if ends:
                break
            if messages:
                deadline = time.monotonic() + _TIMEOUT
            if problem or time.monotonic() > deadline:
                raise Unavailable(problem or "no message has come")
        return found

    def stop_fetching(self) -> None:
        """Drop all that was fetched ahead."""
        if self._fetcher is not None:
            self._fetcher.close()
        self._fetcher, self._assigned = None, set()

    def close(self) -> None:
        self.stop_fetching()
        self._asker.close()

    def _connect(self) -> Any:
        try:
            return Consumer({**self._settings, "error_cb": self._note, "logger": _SILENT})
        except (KafkaException, TypeError, ValueError) as error:
            cause = error.args[0].str() if isinstance(error, KafkaException) else str(error)
            raise ConfigError(
                f"input.kafka: {self._without_secrets(cause)}; see librdkafka's CONFIGURATION.md"
            ) from None

    def _note(self, error: Any) -> None:
        if self._complaint is None or error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._complaint = error

    def _places(self, offsets: Mapping[int, int]) -> list[Any]:
        return [TopicPartition(self._address.topic, *each) for each in offsets.items()]

    def _offsets(self, numbers: Sequence[int], which: int) -> dict[int, int]:
        """Kafka takes the two logical offsets for times, and so answers for all partitions in one request."""
        places = self._places(dict.fromkeys(numbers, which))
        found = self._asker.offsets_for_times(places, timeout=_TIMEOUT) if places else []
        for each in found:
            if each.error or each.offset < 0:
                raise KafkaException(each.error or KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
        return {each.partition: each.offset for each in found}

    @contextmanager
    def _asking(self) -> Iterator[None]:
        with self._translating():
            try:
                yield
            finally:
                self._asker.poll(0)  # this calls `_note`
        self._complaint = None

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as failure:
            error = failure.args[0]
            is_vague = error.code() in (KafkaError._TRANSPORT, KafkaError._TIMED_OUT)
            time.sleep(0.1)  # some requests fail at once, and would be repeated without a pause
            raise Unavailable(self._explain((is_vague and self._complaint) or error)) from None

    def _explain(self, error: Any) -> str:
        """Raises where waiting would not help."""
        cause = self._without_secrets(error.str())
        if error.fatal() or error.code() in _REFUSALS:
            raise UserError(
                f"{self._address.url}: {cause}; check input.kafka, and that this user may read the topic"
            )
        return cause

    def _without_secrets(self, text: str) -> str:
        """Values that are too short to be secret would match all over the text, unless they are quoted."""
        parts = {part.strip() for value in self._given.values() for part in (value, *value.split(","))}
        for part in sorted(parts, key=len, reverse=True):
            text = text.replace(part, "…") if len(part) > 3 else text.replace(f'"{part}"', '"…"')
        return text
