"""Kafka's lag, as the live view and Prometheus show it."""

import json

import pytest

from streamprf.sinks.live_view import LiveView
from tests.sinks.test_prometheus import values
from tests.support import free_port, make_rows, until

confluent_kafka = pytest.importorskip("confluent_kafka", reason="the extra `kafka` is not installed")


def test_the_lag_falls_to_nothing_as_a_topic_is_read(folder):
    producer = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 3})
    (broker,) = producer.list_topics(timeout=20).brokers.values()
    for row in make_rows(70):
        producer.produce("scored", json.dumps(row))
    assert producer.flush(20) == 0
    url, port = f"kafka://{broker.host}:{broker.port}/scored", free_port()
    with folder.stepping(input={"paths": [url]}, prometheus=port) as follow:
        until(lambda: [source.missing() for source in follow.loop.sources] and follow.loop.unread())
        until(lambda: follow.loop.checkpoint(force=True) or values(port, "lag_messages") == [70])
        until(lambda: follow.poll() and values(port, "lag_messages") == [0])
        lines = follow.loop.stream.status().lines
    assert "lag 70" in str(LiveView("f1").render(lines, rate=0, unread=0, lag=70, height=24))
