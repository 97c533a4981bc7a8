"""Topics, read with the real client. Tests that take `mock` steer the broker, so never use a real one."""

import json
import random
import sys
import time
from contextlib import closing

import msgspec
import pytest

from streamprf.config import config
from streamprf.errors import ConfigError, UserError
from streamprf.runner import run as runs
from streamprf.state import document
from streamprf.state.format import Checkpoint
from tests.kafka_support import AUTHENTICATE, FETCH, HANDSHAKE, REAL, Broker, Gate, MockBroker, kafka
from tests.sinks.test_prometheus import values
from tests.support import MARCH, ROOT, cells, free_port, make_rows, recount, until

SECRET = "hunter2-hunter2"
SIGN_IN = {
    "security.protocol": "SASL_PLAINTEXT",
    "sasl.mechanism": "PLAIN",
    "sasl.username": "scorer",
    "sasl.password": SECRET,
}


@pytest.fixture(autouse=True)
def early_warnings(monkeypatch):
    monkeypatch.setattr("streamprf.sources.kafka.topic._WARN_AFTER", 0.5)


@pytest.fixture
def mock():
    with closing(MockBroker()) as broker:
        yield broker


@pytest.fixture
def broker():
    with closing(Broker(REAL) if REAL else MockBroker()) as broker:
        yield broker


@pytest.fixture
def gate(mock):
    with closing(Gate(mock)) as gate:
        yield gate


@pytest.fixture
def pair():
    with closing(MockBroker(brokers=2)) as cluster:
        yield cluster


def count(follow):
    """One round, which unlike `poll` also ends while the broker is away."""
    follow.follower.poll(scan=True)
    follow.loop.checkpoint(force=True)
    return follow.loop.stream.counts.size


def at(*minutes):
    return [{"ts": MARCH + 60 * each + 1, "y_true": 1, "y_pred": 1} for each in minutes]


@pytest.mark.parametrize("block", [300, 1 << 21])
def test_a_topic_gives_the_snapshots_of_a_file(folder, broker, block):
    rows, job = make_rows(900), {"every": "10m", "windows": ["all", "20m"], "group_by": ["model"]}
    expected, folder.block = folder.read(rows, **job).lines, block
    assert folder.run(broker.topic().send(rows), columns={"time": "@time"}, **job).lines == expected


def test_a_finished_topic_is_read_in_the_order_of_its_partitions(folder, broker):
    rows = make_rows(400)
    ordered = [row for partition in range(4) for row in rows[partition::4]]
    job = {"every": 30, "windows": [50]}
    assert folder.run(broker.topic().send(rows), **job).lines == folder.read(ordered, **job).lines


def test_topics_and_files_mix_and_no_partition_is_read_twice(folder, broker):
    rows, topic = make_rows(300), broker.topic()
    labels = [{"id": row["id"], "label": row["y_true"]} for row in rows]
    truth = {"paths": [broker.topic().send(labels[:100]), folder.write("labels.csv", labels[100:])]}
    logs = topic.send(rows[:200]), f"{topic.url}/1+2", folder.write("rest.jsonl", rows[200:])
    line = folder.run(*logs, truth=truth | {"id": "id"}, columns={"y_true": "label"}).last
    assert (cells(line), line["pending"], line["duplicates"]) == (recount(rows), 0, 0)


def test_where_and_batches_and_keys(folder, broker):
    batch = {"id": "k", "event": "scored", "truths": [1, 0, 1], "guesses": [1, 1, 0]}
    url = broker.topic(1).send([{"event": "start"}] * 600 + [batch, b"a stray line", batch | {"id": "other"}])
    job = {"columns": {"y_true": "truths[*]", "y_pred": "guesses[*]"}, "group_by": ["@key"]}
    result = folder.run(url, input={"where": {"event": "scored"}}, **job)
    assert (cells(result.last), result.last["ignored"]) == ((2, 2, 2, 0), 601)
    assert {line["group"].get("@key") for line in result.lines} == {None, "k", "other"}


def test_each_message_is_one_record_and_rejects_name_their_place(folder, broker):
    good, topic = b'{"y_true": 1, "y_pred": 1}', broker.topic()
    counted = [b'{\r\n "y_true": 1,\n "y_pred": 1\n}\n', b"\0\0\0\0\n" + good, good[:-1] + b', "a": "\xe9"}']
    rejected = [good + b"\n" + good, good[:9], b"\0\0\0\0\x07\x02\x04", b"[1]", good[:-1] + b', "a": "\n"}']
    topic.send([good, None, b"", *counted, *rejected, good], partition=2)
    result = folder.run(topic.url, input={"rejects": "rejects.jsonl"})
    rejects = folder.lines("rejects.jsonl")
    assert (result.last["tp"], result.last["rejected"]) == (5, 5)
    assert [(each["file"], each["line"]) for each in rejects] == [(f"{topic.url}/2", n) for n in range(6, 11)]
    assert f"{topic.url}/2, offset 6: " in result.said
    assert "Avro" in rejects[2]["reason"]
    assert "line" not in rejects[3]["reason"]


@pytest.mark.parametrize(
    "value", [b"\0\0\0\0\x01\x02\x02", b"\x08\x01\x10\x01", b"Obj\x01\x04\x14avro.codec"]
)
@pytest.mark.parametrize("command", ["run", "init"])
def test_avro_and_protobuf_are_refused_by_name(folder, broker, value, command):
    assert "Avro and Protobuf" in folder.call(command, broker.topic().send([value] * 9), status=1).said


def test_a_run_stops_at_the_ends_that_it_found(folder, broker):
    rows, topic = make_rows(200), broker.topic()
    settings = config.load(folder.configure(topic.send(rows[:120]), state="s.json"))
    with runs.started(settings, folder.host()) as loop:
        source = loop.sources[-1]
        assert (source.missing(), source.lag(), loop.sources[0].lag()) == ([], 120, None)
        topic.send(rows[120:])
        while not source.finished:
            loop.read(loop.inputs[0], source, source.read)
        loop.close()
        assert (loop.stream.counts.size, source.lag()) == (120, 0)
    result = folder.run(topic.url, state="s.json")
    assert (cells(result.last), "warning" in result.said) == (recount(rows), False)


def test_each_message_counts_once_through_kills(folder, broker):
    rows, topic, rng = make_rows(1600), broker.topic(), random.Random(0)
    path = folder.configure(topic.send(rows[:400]), every=100, state="s.json", outputs=["out.jsonl"])
    for start in range(400, 1600, 400):
        with folder.process("run", path, "--follow"):
            until(lambda start=start: len(folder.periodic()) >= start // 100 - 1)
            topic.send(rows[start : start + 400])
            time.sleep(rng.random() / 5)
    folder.call("run", path)
    assert [line["n"] for line in folder.periodic()] == list(range(100, 1601, 100))
    assert cells(folder.lines("out.jsonl")[-1]) == recount(rows)


def test_a_round_that_is_dropped_loses_nothing(folder, broker):
    rows = make_rows(200)
    with folder.stepping(broker.topic().send(rows)) as follow:
        side, source = follow.loop.inputs[0], follow.loop.sources[-1]

        def one_chunk():
            follow.loop.read(side, source, lambda size: filter(None, [next(source.read(size), None)]))
            return follow.loop.stream.counts.size >= 200

        until(one_chunk)
        assert cells(follow.poll()) == recount(rows)


def test_a_slow_partition_holds_a_boundary_back_until_it_is_quiet(folder, broker):
    topic, job = broker.topic(), {"every": "1m", "outputs": ["out.jsonl"], "state": "s.json"}
    topic.send(at(0, 1, 2, 3, 4, 5), partition=0)
    topic.send(at(0, 1), partition=1)  # 2 and 3 stay empty
    with folder.stepping(topic.url, **job) as follow:
        follow.poll()
        assert [line["n"] for line in folder.periodic()] == [2]
    with folder.stepping(topic.url, **job) as follow:
        follow.poll()
        assert len(folder.periodic()) == 1
        topic.send(at(2, 3), partition=1)
        until(lambda: count(follow) == 10)
        follow.poll()
        assert [line["n"] for line in folder.periodic()] == [2, 4, 6]
        folder.clock.skip(61)
        follow.poll()
        assert [line["n"] for line in folder.periodic()] == [2, 4, 6, 8, 9]


def test_workers_share_a_topic_and_an_overlap_is_refused(folder, broker):
    rows = make_rows(200)
    url = broker.topic().send(rows)
    for name, partitions in ("a", "0+1"), ("b", "2+3"), ("c", "3"):
        folder.run(f"{url}/{partitions}", state=f"{name}.json")
    whole = folder.call("merge", "a.json", "b.json")
    assert (cells(whole.last), whole.said) == (recount(rows), "")
    assert f"both read {url}/3" in folder.call("merge", "a.json", "b.json", "c.json", status=1).said


def test_another_address_of_the_cluster_carries_on(folder, broker):
    rows = make_rows(50)
    url = broker.topic().send(rows)
    folder.run(url, state="s.json")
    other = url.replace(broker.address, f"{broker.address},{broker.address}")
    assert cells(folder.run(other, url, state="s.json").last) == recount(rows)


def test_topics_of_one_name_on_two_clusters_both_count(folder, mock):
    rows = make_rows(50)
    with closing(MockBroker()) as west:
        urls = mock.topic(name="scored").send(rows[:30]), west.topic(name="scored").send(rows[30:])
        assert cells(folder.run(*urls).last) == recount(rows)


def test_two_clusters_with_one_id_are_refused_and_the_state_is_unharmed(folder, mock, gate):
    rows = make_rows(50)
    with closing(MockBroker()) as west, closing(Gate(west)) as west_gate:
        ours, theirs = mock.topic(name="scored"), west.topic(name="scored")
        ours.send(rows[:30])
        theirs.send(rows[30:])
        folder.run(gate.url(ours), state="s.json")
        with pytest.raises(UserError, match="the same cluster id but no broker in common"):
            folder.run(west_gate.url(theirs), gate.url(ours), state="s.json")
        assert cells(folder.run(gate.url(ours), state="s.json").last) == recount(rows[:30])


@pytest.mark.parametrize("step", [HANDSHAKE, AUTHENTICATE])
def test_a_follow_waits_for_a_broker_that_hangs_up_during_the_sign_in(folder, mock, gate, step):
    topic, gate.drops = mock.topic(1), step
    topic.send(at(0, 1))
    with folder.stepping(gate.url(topic), input={"kafka": SIGN_IN}) as follow:
        until(lambda: count(follow) or "waiting for the broker" in follow.terminal.said)
        gate.drops = None
        until(lambda: count(follow) == 2)


def test_a_wrong_password_ends_a_follow(folder, mock, gate):
    gate.refuses = True
    with pytest.raises(UserError, match="Invalid username or password") as refusal:
        folder.run(gate.url(mock.topic(1)), input={"kafka": SIGN_IN, "follow": True})
    assert SECRET not in str(refusal.value)


def test_a_partition_without_a_leader_is_named_and_the_lag_is_unknown(folder, pair):
    """The labels' topic stays in reach, and its lag must not pass for the whole."""
    rows, topic, labels, port = make_rows(30), pair.topic(2), pair.topic(1), free_port()
    for place in (topic, 0, 1), (topic, 1, 2), (labels, 0, 1):
        pair.lead(*place)
    truth = {"paths": [labels.send([{"id": row["id"], "label": row["y_true"]} for row in rows])], "id": "id"}
    job = {"truth": truth, "columns": {"y_true": "label"}, "prometheus": port}
    with folder.stepping(topic.send(rows[:20]), **job) as follow:
        until(lambda: count(follow) == 20 and values(port, "lag_messages") == [0])
        pair.go_away(2)
        until(lambda: count(follow) and "partition 1 has no leader" in follow.terminal.said)
        topic.send(rows[20:], partition=0)
        until(lambda: count(follow) and values(port, "lag_messages") == [])
        pair.come_back(2)
        until(lambda: count(follow) == 30 and values(port, "lag_messages") == [0])
        assert cells(follow.poll()) == recount(rows)


def test_a_missing_topic_is_not_made_and_a_follow_waits_for_it(folder, broker):
    name = f"streamprf-test-{random.getrandbits(40)}"
    url = f"kafka://{broker.address}/{name}"
    with pytest.raises(UserError, match="no such topic"):
        folder.run(url)
    with folder.stepping(url) as follow:
        assert (follow.poll()["n"], name in broker.topics()) == (0, False)
        broker.topic(name=name).send(make_rows(20))
        until(lambda: count(follow) == 20)
    with pytest.raises(UserError, match=f"{name}/9: no such topic or partition"):
        folder.run(f"{url}/0+9")


def test_only_committed_transactions_count(folder, broker):
    """Each ends in a marker, which has an offset and is no message. The mock hides no aborted ones."""
    topic, rows = broker.topic(), make_rows(60)
    producer = kafka.Producer({"bootstrap.servers": broker.address, "transactional.id": topic.name})
    producer.init_transactions(30)
    for some, is_kept in (rows[:30], True), (rows[:9], False), (rows[30:], True), (rows[:5], False):
        if not is_kept and not REAL:
            continue
        producer.begin_transaction()
        topic.send(some, producer=producer)
        (producer.commit_transaction if is_kept else producer.abort_transaction)(30)
    until(lambda: folder.run(topic.url, state="s.json").last["n"] >= 60)
    assert cells(folder.run(topic.url, state="s.json").last) == recount(rows)


def test_what_retention_removed_is_reported(folder, mock):
    topic = mock.topic(1)
    folder.run(topic.send(at(0, 1)), state="s.json")
    for _ in range(9):  # the mock keeps 5 MB
        topic.send([at(2)[0] | {"padding": "x" * 900_000}])
    result = folder.run(topic.url, state="s.json")
    lost = 11 - result.last["n"]
    assert lost > 0
    assert f"{lost} messages (offsets 2 to {lost + 1}) were removed" in result.said
    assert "removed" not in folder.run(topic.url, state="s.json").said


def replaced(folder, mock, before, after):
    """The mock cannot delete a topic, so the state is made to take a second one for the first."""
    old, new = mock.topic(1), mock.topic(1)
    folder.run(old.send(before), state="s.json")
    saved = document.read(folder / "s.json")
    saved.checkpoint = msgspec.convert(saved.checkpoint, Checkpoint)
    saved.checkpoint.sides[0]["topics"][0]["name"] = new.name
    folder.write("s.json", document.to_text(saved))
    return folder.run(new.send(after), state="s.json")


@pytest.mark.parametrize("size", [0, 10, 30, 70])
def test_a_topic_made_anew_is_read_from_its_start(folder, mock, size):
    before, after = make_rows(30), make_rows(size, seed=1)
    result = replaced(folder, mock, before, after)
    assert cells(result.last) == recount(before + after)
    assert f"made anew after 30 of its messages were read; the {size} that" in result.said


def test_a_partition_that_lost_its_end_is_not_read_again(folder, mock):
    rows = make_rows(30)
    result = replaced(folder, mock, rows, rows[:20])
    assert (cells(result.last), "has lost messages" in result.said) == (recount(rows), True)


def test_a_follow_waits_for_a_broker_that_goes_away(folder, mock):
    topic = mock.topic(1)
    with folder.stepping(topic.send(at(0, 1)), every="1m", outputs=["out.jsonl"]) as follow:
        follow.poll()
        mock.go_away()
        until(lambda: count(follow) and "waiting for the broker" in follow.terminal.said)
        folder.clock.skip(600)
        count(follow)
        assert len(folder.periodic()) == 1  # the silence is not the topic's
        mock.come_back()
        topic.send(at(1, 2))
        until(lambda: count(follow) == 4)
        assert [line["n"] for line in folder.periodic()] == [1, 3]


def test_a_broker_out_of_reach_fails_a_run(folder, monkeypatch):
    monkeypatch.setattr("streamprf.sources.kafka.topic.PATIENCE", 1)
    with pytest.raises(UserError, match=r"cannot read kafka://127.*refused"):
        folder.run(f"kafka://127.0.0.1:{free_port()}/scored")


def test_a_run_outlasts_a_broker_that_is_late(folder, mock):
    rows, topic = make_rows(40), mock.topic()
    topic.send(rows)

    def run(url):
        mock.go_away()
        with runs.started(config.load(folder.configure(url)), folder.host()) as loop:
            source = loop.sources[-1]
            assert source.missing() == []
            mock.come_back()
            while not source.finished:
                loop.read(loop.inputs[0], source, source.read)
            return loop.stream.status().lines[0]

    assert cells(run(topic.url)) == recount(rows)
    with pytest.raises(UserError, match="no such topic"):
        run(topic.url + "-misspelt")


def test_passing_errors_are_retried_and_a_refusal_is_not(folder, mock):
    rows, topic, errors = make_rows(99), mock.topic(), kafka.KafkaError
    topic.send(rows)
    mock.fail(FETCH, errors.NOT_LEADER_FOR_PARTITION, errors.OFFSET_OUT_OF_RANGE, errors.INVALID_MSG)
    assert cells(folder.run(topic.url).last) == recount(rows)
    mock.refuse(topic, errors.TOPIC_AUTHORIZATION_FAILED)
    with pytest.raises(UserError, match="this user may read the topic"):
        folder.run(topic.url, input={"follow": True})


def test_init_and_check(folder, broker):
    rows, scored, labels = make_rows(400), broker.topic(), broker.topic()
    for topic, column in (scored, "y_pred"), (labels, "y_true"):
        for row in rows:
            broker.producer.produce(topic.name, json.dumps({column: row[column]}), key=row["id"])
    scored.send([])
    text = folder.call("init", scored.url, "--truth", labels.url).out
    assert "@key" in text
    assert "@time" in text
    checked = folder.call("check", folder.write("c.yaml", text)).out
    assert f"{scored.url}/0: jsonl" in checked
    assert {"offset", "line"} & set(checked.split()) == {"offset"}
    assert cells(folder.call("run", "c.yaml").last) == recount(rows)


def test_the_config_in_the_manual(folder, broker):
    rows = [{"id": row["id"], "score": 0.9, "label": 1, "model": "m"} for row in make_rows(9)]
    text = (ROOT / "configs/kafka.yaml").read_text()
    for name in "predictions", "labels":
        text = text.replace(f"kafka://localhost:9092/{name}", broker.topic().send(rows))
    arguments = "--set", "input.follow=false", "--output", "-"
    assert folder.call("run", folder.write("c.yaml", text), *arguments).last["tp"] == 9


def test_secrets_reach_the_client_and_nothing_else(folder, broker, monkeypatch):
    monkeypatch.setenv("BROKERS", broker.address)
    topic, settings = broker.topic(), {"bootstrap.servers": "${BROKERS}", "sasl.password": SECRET}
    url = topic.send(make_rows(9)).replace(broker.address, f"127.0.0.1:{free_port()}")
    result = folder.call("run", folder.configure(url, input={"kafka": settings}, state="s.json"))
    assert result.last["n"] == 9
    kept = result.out + result.said + (folder / "s.json").read_text()
    assert SECRET not in kept
    assert broker.address not in kept


@pytest.mark.parametrize(
    ("assignment", "named"),
    [
        (f"input.kafka.security.protocol={SECRET}", "security.protocol"),
        (f"input.kafka.pasword={SECRET}", "pasword"),
        (f"input={{kafka: {{sasl.password: {SECRET}}}, folow: true}}", "folow"),
        (f"input={{kafka: {{sasl.password: {SECRET}", "not valid YAML"),
        (f"input.kafak.sasl.password={SECRET}", "kafak"),
        ("input.kafka.sasl.password=${NO_SUCH_VARIABLE}", "NO_SUCH_VARIABLE"),
        ("input.kafka.isolation.level=read_uncommitted", "always read_committed"),
        (f"truth.paths=kafka://me:{SECRET}@127.0.0.1:1/labels", "under input.kafka"),
    ],
)
def test_a_wrong_setting_is_named_without_its_value(folder, assignment, named):
    said = folder.call("run", f"kafka://127.0.0.1:{free_port()}/t", "--set", assignment, status=2).said
    assert named in said
    assert SECRET not in said


def test_a_missing_extra_names_the_command(folder, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("streamprf.sources.kafka.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    with pytest.raises(ConfigError, match=r'pip install "\.\[kafka\]"'):
        folder.run(f"kafka://127.0.0.1:{free_port()}/t")
