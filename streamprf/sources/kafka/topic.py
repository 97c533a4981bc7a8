"""Read one topic: find its partitions, fetch their messages, and wait out a broker that is away."""

import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from streamprf.decode.parser import Ending
from streamprf.decode.rows import Reading
from streamprf.decode.tables import is_open
from streamprf.errors import UserError
from streamprf.sources.base import BlockSize, Chunk, Setup
from streamprf.sources.kafka import messages
from streamprf.sources.kafka.address import Address
from streamprf.sources.kafka.client import Client, Listing, Unavailable
from streamprf.sources.kafka.partition import KafkaPartition
from streamprf.state.format import SavedPartition, SavedTopic

PATIENCE = 20.0  # seconds without progress, before a run that does not follow fails
_WARN_AFTER = 3.0  # seconds without progress, before a follow warns
_LOOK_EVERY = 1.0  # seconds between a follow's questions about partitions and their ends
_FETCH_WAIT = 0.02
_MOST_MESSAGES, _SAMPLE_MESSAGES = 20_000, 500  # in a batch; the latter while columns are being chosen

Recall = Callable[[Address, Listing], SavedTopic]  # how far a topic has been read


class Topic:
    def __init__(self, address: Address, setup: Setup, recall: Recall, taken: set[int]) -> None:
        """`taken` has the `id` of each `SavedPartition` that some URL reads, so that no other does."""
        self.address, self._setup, self._recall, self._taken = address, setup, recall, taken
        self._follow = setup.ending is Ending.WAIT
        self._client = Client(address, setup.kafka, follow=self._follow)
        self._saved: SavedTopic | None = None
        self._known: dict[int, KafkaPartition] = {}
        self.partitions: dict[int, KafkaPartition] = {}  # those that the broker listed last
        self.absent: list[str] = []  # the topic, or partitions that the URL names
        self.caught_up = False
        self.message_size = 256.0  # bytes, as of the last batch
        self._looked: float | None = None  # None until the offsets have been checked against the broker
        self._stuck_since: float | None = None
        self._has_warned = False
        # Fetched and not yet handed out, each with the offset that follows. A round may end after any chunk.
        self._batches: deque[tuple[KafkaPartition, list[Any], int]] = deque()

    @property
    def is_listed(self) -> bool:
        """Whether its partitions' ends are known."""
        return self._looked is not None

    def connect(self) -> None:
        """One attempt, so that the runner can heed a signal. `read` makes the next ones."""
        started = time.monotonic()
        try:
            if not self.is_listed:
                self._look()
        except Unavailable as cause:
            self._note_trouble(started, str(cause))

    def read(self, size: BlockSize, only: KafkaPartition | None = None) -> Iterator[Chunk]:
        """Up to the ends that are known as it begins. It gives up the round when nothing comes."""
        self.caught_up, goals = False, None
        while True:
            started = time.monotonic()
            try:
                yield from self._hand_out()
                started = time.monotonic()
                if self._looked is None or (self._follow and started - self._looked > _LOOK_EVERY):
                    self._look()
                is_first = goals is None
                goals = goals or {each: each.end for each in ([only] if only else self.partitions.values())}
                behind = [each for each, end in goals.items() if each.unread and each.saved.offset < end]
                if not behind and not (is_first and self._follow and goals):
                    break
                # One partition after another, so that a finished topic always gives the same snapshots.
                wanted = list(self.partitions.values()) if self._follow else behind[:1]
                if self._fetch(wanted, size(), behind):
                    continue
                if not behind:
                    break
                self._note_trouble(started, "no message has come")
                if time.monotonic() - (self._stuck_since or started) > 0.5:
                    return
            except Unavailable as cause:
                self._distrust()
                self._note_trouble(started, str(cause))
                return
        self.caught_up = True
        self._note_progress()

    def sample(self, partition: KafkaPartition, rows: int) -> Iterator[Chunk]:
        while partition.unread and rows > 0:
            for chunk in self.read(lambda: 1 << 16, partition):
                yield chunk
                rows -= chunk.reading.rows + chunk.reading.ignored
                if rows <= 0:
                    break
        yield Chunk(Reading(), partition.name, self._saved.layout if self._saved else None)

    def close(self) -> None:
        self._client.close()

    # Partitions

    def _look(self) -> None:
        listing = self._client.look()
        saved = self._saved = self._saved or self._recall(self.address, listing)
        url, ranges, saved.cluster = self.address.url, listing.ranges, listing.cluster
        for number, held in ranges.items():
            place = saved.partitions.setdefault(number, SavedPartition(held.start))
            if id(place) not in self._taken:
                self._taken.add(id(place))
                self._known[number] = KafkaPartition(f"{url}/{number}", place)
        listed = {number: self._known[number] for number in ranges if number in self._known}
        has_shrunk = any(ranges[number].stop < each.saved.offset for number, each in listed.items())
        if has_shrunk or listed.keys() != self.partitions.keys():  # an old connection is slow to see new ones
            self._distrust()
        if self.partitions and not ranges:
            self._setup.warn(f"{url} was deleted")
        # Even after a pause, a run that does not follow keeps to the ends that it found at its start.
        limits = {} if self._follow else {number: each.end for number, each in self.partitions.items()}
        self.partitions = listed
        lacking = sorted((self.address.partitions or set()) - ranges.keys())
        self.absent = [f"{url}/{number}" for number in lacking] or ([] if ranges else [url])
        self._check({number: each for number, each in listed.items() if not each.trusted}, ranges)
        for number, each in listed.items():
            each.end = min(ranges[number].stop, limits.get(number, ranges[number].stop))
        self._looked = time.monotonic()

    def _check(self, partitions: dict[int, KafkaPartition], ranges: dict[int, range]) -> None:
        """An offset alone would pass for good in a topic that was made anew and has grown past it."""
        places = {number: each.witness(ranges[number]) for number, each in partitions.items()}
        witnesses = self._client.peek({number: at for number, at in places.items() if at is not None})
        for number, each in partitions.items():
            held = ranges[number]
            if each.has_diverged(held, witnesses.get(number)):
                oldest = self._client.peek({number: held.start})[number] if held else None
                each.start_over(held, oldest, self._setup.warn)
            each.skip_removed(held, self._setup.warn)
            each.trusted = True

    def _distrust(self) -> None:
        """Begin again from the positions, as a resumed run does."""
        self._client.stop_fetching()
        self._looked = None
        for each in self._known.values():
            each.trusted = False

    # Messages

    def _fetch(self, wanted: Sequence[KafkaPartition], size: int, behind: Sequence[KafkaPartition]) -> bool:
        """Whether anything came."""
        assert self._saved is not None
        is_settled = not is_open(self._saved.layout, self._setup.rules.wanted)
        count = min(int(size / self.message_size) + 1, _MOST_MESSAGES if is_settled else _SAMPLE_MESSAGES)
        count = count if self._follow else min(count, wanted[0].unread)
        chosen = set(wanted)
        offsets = {number: each.saved.offset for number, each in self.partitions.items() if each in chosen}
        fetched = self._client.fetch(offsets, count, _FETCH_WAIT if behind else 0)
        for number, (batch, stop) in sorted(fetched.items()):
            partition = self.partitions[number]
            if self._follow:  # it is now behind, so other partitions' batches pass no boundary before it
                partition.end = max(partition.end, stop)
            del batch[bisect_left(batch, partition.end, key=lambda each: each.offset()) :]
            self._batches.append((partition, batch, min(stop, partition.end)))
        return bool(fetched)

    def _hand_out(self) -> Iterator[Chunk]:
        while self._batches:
            assert self._saved is not None
            partition, batch, stop = self._batches.popleft()
            if not batch:
                partition.move_to(stop, batch)
                continue
            step = messages.decode(partition.name, batch, self._saved.layout, self._setup.rules)
            some = batch[:: len(batch) // 16 + 1]
            self._saved.layout, self.message_size = step.layout, 1 + sum(map(len, some)) / len(some)
            partition.move_to(stop, batch)
            self._note_progress()
            yield Chunk(step.reading, partition.name, step.layout, partition)

    # Trouble

    def _note_progress(self) -> None:
        self._stuck_since, self._has_warned = None, False

    def _note_trouble(self, started: float, cause: str) -> None:
        self._stuck_since = self._stuck_since or started
        seconds, problem = time.monotonic() - self._stuck_since, f"cannot read {self.address.url}: {cause}"
        if not self._follow and seconds > PATIENCE:
            raise UserError(f"{problem}; check the address and input.kafka, and that the broker is up")
        if self._follow and seconds > _WARN_AFTER and not self._has_warned:
            self._setup.warn(f"{problem}; waiting for the broker")
            self._has_warned = True
