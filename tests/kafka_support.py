"""A broker to test with: librdkafka's mock cluster on loopback, or the one in STREAMPRF_TEST_KAFKA."""

import ctypes
import json
import os
import uuid
from pathlib import Path

import pytest

kafka = pytest.importorskip("confluent_kafka", reason="the extra kafka is not installed")

REAL = os.environ.get("STREAMPRF_TEST_KAFKA")  # HOST:PORT, without authentication
FETCH = 1  # the request's number in Kafka's protocol


class Broker:
    def __init__(self, address):
        self.address = address
        self.producer = kafka.Producer({"bootstrap.servers": address, "log_level": 0, "linger.ms": 1})
        self._names = []

    def topic(self, partitions=4, name=None):
        self._names.append(name := name or f"streamprf-test-{uuid.uuid4().hex[:12]}")
        self._create(name, partitions)
        return Topic(self, name, partitions)

    def topics(self):
        return set(self.producer.list_topics(timeout=30).topics)

    def close(self):
        admin = self._admin()
        for done in admin.delete_topics(self._names).values() if self._names else ():
            done.result(30)

    def _create(self, name, partitions):
        from confluent_kafka.admin import NewTopic

        admin = self._admin()
        admin.create_topics([NewTopic(name, partitions, config={"retention.ms": "-1"})])[name].result(30)

    def _admin(self):
        from confluent_kafka.admin import AdminClient

        return AdminClient({"bootstrap.servers": self.address})


class MockBroker(Broker):
    """The Python client does not wrap the mock's controls, so they are called in its copy of librdkafka."""

    def __init__(self):
        package = Path(kafka.__file__).parent
        copies = [
            *package.parent.glob("confluent_kafka.libs/librdkafka*"),
            *package.glob(".dylibs/librdkafka*"),
        ]
        if not copies:
            pytest.skip("this confluent-kafka is not from a wheel, which would hold librdkafka")
        self._library = library = ctypes.CDLL(str(copies[0]))
        for name in "conf_new", "new", "mock_cluster_new":
            getattr(library, f"rd_kafka_{name}").restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings, none = ctypes.c_void_p(library.rd_kafka_conf_new()), ctypes.c_size_t(0)
        library.rd_kafka_conf_set(settings, b"log_level", b"0", None, none)
        self._owner = ctypes.c_void_p(library.rd_kafka_new(0, settings, None, none))
        self._cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(self._owner, 1))
        super().__init__(self._call("cluster_bootstraps").decode())

    def go_away(self):
        assert self._call("broker_set_down", 1) == 0

    def come_back(self):
        assert self._call("broker_set_up", 1) == 0

    def fail(self, request, *errors):
        codes = (ctypes.c_int * len(errors))(*errors)
        self._call("push_request_errors_array", request, ctypes.c_size_t(len(errors)), codes)

    def refuse(self, topic, error):
        self._call("topic_set_error", topic.name.encode(), error)

    def close(self):
        del self.producer
        self._call("cluster_destroy")
        self._library.rd_kafka_destroy(self._owner)

    def _create(self, name, partitions):
        assert self._call("topic_create", name.encode(), partitions, 1) == 0

    def _call(self, name, *arguments):
        return getattr(self._library, f"rd_kafka_mock_{name}")(self._cluster, *arguments)


class Topic:
    def __init__(self, broker, name, partitions):
        self.broker, self.name, self.partitions = broker, name, partitions
        self.url = f"kafka://{broker.address}/{name}"

    def send(self, rows, partition=None, producer=None):
        """Rows, bytes or None. A row's id and ts are its key and timestamp. Returns the URL."""
        producer = self.broker.producer if producer is None else producer
        for number, row in enumerate(rows):
            is_row = isinstance(row, dict)
            producer.produce(
                self.name,
                json.dumps(row) if is_row else row,
                key=row.get("id") if is_row else None,
                partition=number % self.partitions if partition is None else partition,
                timestamp=row.get("ts", 0) * 1000 if is_row else 0,
            )
        assert producer.flush(60) == 0
        return self.url
