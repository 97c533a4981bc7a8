"""All the topics that some URLs name."""

from collections.abc import Iterator, Sequence
from zlib import crc32

import msgspec

from streamprf.decode.parser import Ending
from streamprf.decode.rows import Reading
from streamprf.errors import UserError
from streamprf.events import Partition
from streamprf.sources.base import BlockSize, Chunk, Setup, Source
from streamprf.sources.kafka.address import Address
from streamprf.sources.kafka.client import Listing
from streamprf.sources.kafka.partition import KafkaPartition
from streamprf.sources.kafka.topic import Topic
from streamprf.state.format import FileMark, Mark, SavedTopic


class KafkaSource(Source):
    kind = "topics"

    def __init__(self, urls: Sequence[str], setup: Setup) -> None:
        self._follow = setup.ending is Ending.WAIT
        self._saved = msgspec.convert(setup.positions.get(self.kind, []), list[SavedTopic], str_keys=True)
        self._told: list[str] = []  # the absent topics that `missing` has reported
        self._listings: dict[Address, Listing] = {}  # each URL's first answer
        taken: set[int] = set()
        addresses = dict.fromkeys(map(Address.parse, urls))
        self._topics = [Topic(address, setup, self._recall, taken) for address in addresses]

    def read(self, size: BlockSize) -> Iterator[Chunk]:
        self.caught_up = False
        for topic in self._topics:
            yield from topic.read(size)
            if not self._follow:
                self._require(topic)
                if not topic.caught_up:
                    return
        self.caught_up = all(topic.caught_up for topic in self._topics)
        self.finished = self.caught_up and not self._follow

    def samples(self, rows: int) -> list[Iterator[Chunk]]:
        found: list[Iterator[Chunk]] = []
        for topic in self._topics:
            while not topic.is_listed:
                topic.connect()
            self._require(topic)
            filled = [topic.sample(each, rows) for each in topic.partitions.values() if each.unread]
            found += filled or ([] if topic.absent else [iter([Chunk(Reading(), topic.address.url, None)])])
        return found

    def missing(self) -> list[str]:
        for topic in self._topics:
            topic.connect()
        self._told = [name for topic in self._topics for name in topic.absent]
        return self._told

    def partitions(self) -> Sequence[Partition]:
        """A topic that has not answered may hold events of any time, so a stand-in holds time back."""
        return [*self._partitions(), *(Partition() for topic in self._topics if not topic.is_listed)]

    def position(self) -> list[SavedTopic]:
        for each in self._partitions():
            each.saved.newest = each.newest
        return self._saved

    def marks(self) -> list[Mark]:
        """A partition is known by its cluster's id, whichever broker the URL names."""
        marks: list[Mark] = []
        for topic in self._saved:
            for number, each in topic.partitions.items():
                if each.first:
                    url = f"kafka://{topic.brokers}/{topic.name}/{number}"
                    crc = crc32(f"{topic.cluster}/{topic.name}/{number}".encode())
                    marks.append(FileMark(url, 0, crc, crc, each.offset, crc, start=each.first.offset))
        return marks

    def lag(self) -> int | None:
        is_known = all(topic.is_listed for topic in self._topics)
        return sum(each.unread for each in self._partitions()) if is_known else None

    def unread(self) -> int:
        sizes = (
            each.unread * topic.message_size for topic in self._topics for each in topic.partitions.values()
        )
        return int(sum(sizes))

    def close(self) -> None:
        for topic in self._topics:
            topic.close()

    def _require(self, topic: Topic) -> None:
        """For a broker that answered too late for `missing`, and for a topic that is deleted meanwhile."""
        if untold := [name for name in topic.absent if name not in self._told]:
            raise UserError(f"{untold[0]}: no such topic or partition; check the path")

    def _partitions(self) -> list[KafkaPartition]:
        return [each for topic in self._topics for each in topic.partitions.values()]

    def _recall(self, address: Address, listing: Listing) -> SavedTopic:
        """The same cluster under any address, or else whatever was at this address."""
        self._refuse_namesakes(address, listing)
        named = [each for each in self._saved if each.name == address.topic]
        alike = [each for each in named if each.cluster == listing.cluster]
        alike += [each for each in named if each.brokers == address.brokers]
        if not alike:
            self._saved.append(SavedTopic(address.topic, listing.cluster, address.brokers))
            return self._saved[-1]
        alike[0].brokers = address.brokers
        return alike[0]

    def _refuse_namesakes(self, address: Address, listing: Listing) -> None:
        """They are two clusters with one id, or two listeners of one cluster, and nothing tells which."""
        for other, theirs in self._listings.items():
            is_namesake = (other.topic, theirs.cluster) == (address.topic, listing.cluster)
            if is_namesake and theirs.brokers.isdisjoint(listing.brokers):
                raise UserError(
                    f"{other.url} and {address.url} have the same cluster id but no broker in common, so "
                    "their offsets cannot be kept apart; if they are one cluster, name it by one address; "
                    "if two, give each its own cluster id, or its own run and state"
                )
        self._listings[address] = listing
