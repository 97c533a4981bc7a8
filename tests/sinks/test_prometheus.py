"""The endpoint, judged by Prometheus itself."""

import json
import re
import shutil
import socket
import subprocess
import urllib.parse
import urllib.request
from contextlib import ExitStack

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support import ROOT, free_port, make_rows, recount, until

needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")), reason="prometheus is not installed"
)
NASTY = 'a"\n\\b'
JOB = {
    "every": 10**6,
    "windows": ["all", 20],
    "group_by": ["model"],
    "alerts": [{"metric": "recall", "window": 20, "below": 1}],
}


def fetch(port, path="/metrics"):
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{port}{path}", timeout=5) as reply:
            return reply.read().decode()
    except OSError:
        return ""


def values(port, name, **labels):
    samples = [each for family in text_string_to_metric_families(fetch(port)) for each in family.samples]
    return [
        each.value
        for each in samples
        if each.name == f"streamprf_{name}" and labels.items() <= each.labels.items()
    ]


def test_counts_and_scores_show_between_snapshots(folder):
    rows = [row | {"model": {"new": NASTY}.get(row["model"])} for row in make_rows(60)]
    tp, fp, _, _ = recount(rows)
    with folder.stepping(folder.write("log", rows), prometheus=(port := free_port()), **JOB) as follow:
        folder.append("log", "oops\n")
        until(lambda: follow.poll() and values(port, "rejected_rows_total") == [1])
        assert sum(values(port, "true_positives_total")) == tp
        assert values(port, "precision_ratio", window="all", scope="stream") == [tp / (tp + fp)]
        assert values(port, "window_events", window="all", model=NASTY) == [
            sum(row["model"] == NASTY for row in rows)
        ]
        assert values(port, "alert_firing", alert="recall_last_20", scope="stream") == [1]
        assert values(port, "unread_bytes") == [0]


def test_metrics_have_gauges_in_every_window(folder):
    rows = [row | {"score": index / 60} for index, row in enumerate(make_rows(60))]
    job = {"windows": [20], "metrics": ["mcc", "roc_auc"], "prometheus": (port := free_port())}
    with folder.stepping(folder.write("log", rows), **job) as follow:
        until(lambda: follow.poll() and values(port, "window_events") == [20])
        line = follow.poll()
        assert values(port, "mcc") + values(port, "roc_auc_ratio") == [line["mcc"], line["roc_auc"]]


def test_counts_of_several_classes_sum_over_groups_to_the_whole(folder):
    rows = [{"y_true": name, "y_pred": name, "model": name} for name in "abc"]
    with folder.stepping(
        folder.write("log", rows), task="multiclass", prometheus=(port := free_port()), **JOB
    ) as follow:
        until(lambda: follow.poll() and sum(values(port, "events_total")) == 3)
        assert sum(values(port, "true_negatives_total")) == follow.poll()["tn"] == 6


def test_a_busy_port_is_a_clear_error(folder):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        config = folder.configure(folder.write("log", ""), prometheus=busy.getsockname()[1])
        assert "another port" in folder.call("run", config, status=1).said


@needs_prometheus
def test_promtool_accepts_the_metrics_and_the_shipped_files(folder):
    folder.write("truth", rows := [row | {"p": 0.5} for row in make_rows(30)])
    job = {
        **JOB,
        "truth": {"paths": ["truth"]},
        "columns": {"score": "p"},
        "prometheus": (port := free_port()),
    }
    with folder.stepping(folder.write("log", rows), **job) as follow:
        until(lambda: follow.poll() and values(port, "average_precision_ratio"))
        checked = subprocess.run(
            ["promtool", "check", "metrics"], input=fetch(port), text=True, capture_output=True
        )
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert (
        subprocess.run(
            ["promtool", "check", "config", ROOT / "examples/prometheus/prometheus.yml"]
        ).returncode
        == 0
    )


@needs_prometheus
def test_prometheus_computes_two_shards_joint_precision_with_the_documented_query(folder):
    query = re.search(r"```promql\n(.*?)```", (ROOT / "docs/operate.md").read_text(), re.DOTALL)[1]
    shards, server = {free_port(): make_rows(40 * number, number) for number in (1, 2)}, free_port()
    scraping = yaml.safe_load((ROOT / "examples/prometheus/prometheus.yml").read_text())["scrape_configs"][0]
    scraping |= {
        "scrape_interval": "200ms",
        "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in shards]}],
    }
    folder.write("prometheus.yml", yaml.safe_dump({"scrape_configs": [scraping]}))
    tp, fp, _, _ = recount([row for rows in shards.values() for row in rows])

    def joint_precision():
        reply = fetch(server, "/api/v1/query?" + urllib.parse.urlencode({"query": query}))
        return [float(each["value"][1]) for each in json.loads(reply)["data"]["result"]] if reply else []

    with ExitStack() as stack:
        for port, rows in shards.items():
            options = ["--follow", "--set", f"prometheus={port}", "--set", "group_by=model"]
            stack.enter_context(folder.process("run", folder.write(f"{port}.jsonl", rows), *options))
        flags = [
            "--config.file=prometheus.yml",
            f"--web.listen-address=127.0.0.1:{server}",
            "--storage.tsdb.path=data",
        ]
        stack.enter_context(folder.process(*flags, command=["prometheus"], stderr=subprocess.DEVNULL))
        assert until(lambda: joint_precision() == [pytest.approx(tp / (tp + fp))])


@needs_prometheus
def test_the_example_rules_fire_when_they_should():
    done = subprocess.run(
        ["promtool", "test", "rules", ROOT / "examples/prometheus/rules_test.yml"], capture_output=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def totals(port, *names):
    return [sum(values(port, f"{name}_total")) for name in names]


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_no_counter_falls_under_corrections_restarts_and_a_migration(folder, task):
    rows, port, seen = make_rows(60), free_port(), []
    truth = {"paths": [folder.write("truth", rows)], "duplicates": "last"}
    job = {"task": task, "truth": truth, "every": "1m", "state": "state", "prometheus": port}
    folder.write("log", rows)
    for turn, group_by in enumerate([["model"], ["model"], ["model"], []]):
        if not group_by:
            folder.migrate("log", **job)
        with folder.stepping("log", group_by=group_by, **job) as follow:
            folder.append("truth", [row | {"y_true": turn % 2} for row in rows[: 10 * turn]])
            line = follow.poll()
            shown = [60, line["corrected"]]
            until(lambda shown=shown: follow.poll() and totals(port, "events", "corrected_rows") == shown)
            for cell, name in ("tp", "true_positives"), ("fn", "false_negatives"), ("tn", "true_negatives"):
                seen.append(total := sum(values(port, f"{name}_total")))
                assert total - sum(values(port, f"withdrawn_{name}_total")) == line[cell]
    assert all(old <= new for old, new in zip(seen, seen[3:], strict=False)) and seen[:3] != seen[-3:]


def test_the_largest_classes_and_each_feed_have_gauges(folder):
    rows = [{"id": f"{n}/{at}", "y_true": n, "y_pred": n} for n in range(120) for at in range(1 + (n >= 20))]
    job = {"task": "multiclass", "truth": {"paths": [folder.write("truth", "")]}, "prometheus": free_port()}
    port, silence = job["prometheus"], {"name": "labels", "silent_for": "1h", "feed": "truth"}
    with folder.stepping(folder.write("log", rows), alerts=[silence], **job) as follow:
        folder.clock.skip(3700)
        until(lambda: follow.poll() and values(port, "alert_firing", alert="labels") == [1])
        (began,) = values(port, "last_read_timestamp_seconds", feed="truth")
        folder.append("truth", rows)
        until(lambda: follow.poll() and values(port, "class_recall_ratio") == [1] * 100)
        assert values(port, "class_fbeta_ratio", **{"class": "19"}) == []
        assert values(port, "last_read_timestamp_seconds", feed="truth")[0] > began + 3600
