"""Whole processes on a million messages in librdkafka's test cluster, beside a consumer script."""

import json
import sys

from confluent_kafka import Producer

from tests.benchmarks.logs import ROLLING
from tests.benchmarks.measuring import Figure, best_times, make_log, output_of, streamprf
from tests.support import cells, parse

MESSAGES, TOPICS, PARTITIONS = 1_000_000, 10, 4  # the test cluster keeps only 5 MB in a partition
CONSUMER = """
import json, sys
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from river import metrics, utils
lifetime, latest = metrics.ConfusionMatrix(), utils.Rolling(metrics.ConfusionMatrix, window_size=10_000)
broker, left, topics, partitions = sys.argv[1], *map(int, sys.argv[2:])
consumer = Consumer({"bootstrap.servers": broker, "group.id": "script", "enable.auto.commit": False})
wanted = [(f"t{topic}", number) for topic in range(topics) for number in range(partitions)]
consumer.assign([TopicPartition(*each, OFFSET_BEGINNING) for each in wanted])
while left:
    if message := consumer.poll(1):
        row, left = json.loads(message.value()), left - 1
        lifetime.update(row["y_true"], row["y_pred"])
        latest.update(row["y_true"], row["y_pred"])
print(json.dumps([lifetime[1][1], lifetime[0][1], lifetime[1][0], lifetime[0][0]]))
"""


def measure(folder):
    producer = Producer(
        {"test.mock.num.brokers": 1, "queue.buffering.max.messages": MESSAGES, "log_level": 3}
    )
    (broker,) = (f"{each.host}:{each.port}" for each in producer.list_topics(timeout=10).brokers.values())
    with make_log(folder, "million.jsonl", MESSAGES).open("rb") as log:
        for number, line in enumerate(log):
            producer.produce(f"t{number % TOPICS}", line.rstrip(), partition=number // TOPICS % PARTITIONS)
    assert producer.flush(60) == 0
    (theirs, ours), (expected, found) = best_times(
        lambda: output_of(sys.executable, "-c", CONSUMER, broker, MESSAGES, TOPICS, PARTITIONS),
        streamprf("run", *(f"kafka://{broker}/t{topic}" for topic in range(TOPICS)), *ROLLING),
    )
    assert list(cells(parse(found)[-2])) == json.loads(expected)
    yield Figure("Kafka, rolling / a consumer with json + river", theirs / ours, "x", 3, note=f"{ours:.2f} s")
