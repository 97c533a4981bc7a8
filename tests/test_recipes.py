"""The recipes in docs/architecture.md, followed to the letter on a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from sklearn.metrics import precision_score

from tests.support import ROOT, free_port, make_rows, parse

ROWS = make_rows(100)
TRUE, PREDICTED = ([row[key] for row in ROWS] for key in ("y_true", "y_pred"))


def code_of(recipe):
    text = (ROOT / "docs/architecture.md").read_text().split(f"**{recipe}.**")[1].split("\n**")[0]
    return re.findall(r"(?s)```(?:py|text)\n(.*?)```", text)


def edit(path, pattern, replace):
    text, count = re.subn(pattern, lambda found: replace(found[0]), path.read_text())
    assert count == 1
    path.write_text(text)


@pytest.fixture
def package(folder):
    folder.write("log.jsonl", ROWS)
    return shutil.copytree(ROOT / "streamprf", folder / "streamprf")


def python(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(folder.path)}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder.path, env=environment, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_a_sink(folder, package):
    line, module = code_of("A sink")
    edit(package / "config/schema.py", r"(?s)class SinkKeys.*?\n(?=\n\nclass)", lambda old: old + line)
    (package / "sinks/tally.py").write_text(module)

    config = folder.configure("log.jsonl", every=40, tally="run.txt", state="run.state")
    assert python(folder, "-m", "streamprf", "run", config).returncode == 0
    assert (folder / "run.txt").read_text().split() == ["40", "80", "100"]

    program = """
import pickle, streamprf
with streamprf.Monitor(every=2, tally="monitor.txt") as monitor:
    monitor.update_many([1] * 3, [1] * 3)
    streamprf.save(monitor, "saved.json")
    assert b"monitor.txt" not in pickle.dumps(monitor)
    for twin in monitor.copy(), pickle.loads(pickle.dumps(monitor)), streamprf.load("saved.json"):
        twin.update_many([1] * 4, [1] * 4)
        twin.close()
"""
    python(folder, "-c", program)
    assert (folder / "monitor.txt").read_text().split() == ["2", "3"]
    assert "monitor.txt" not in (folder / "saved.json").read_text()


def test_a_measure(folder, package):
    definition, line = code_of("A measure")
    edit(package / "measures/table.py", r"(?m)^MEASURES = \(\n", lambda old: definition + old)
    edit(package / "measures/table.py", r"(?ms)^MEASURES = \(.*?(?=^\))", lambda old: old + line)
    expected = pytest.approx(precision_score(TRUE, PREDICTED, pos_label=0))

    config = folder.configure("log.jsonl", metrics=["npv"], alerts=[{"metric": "npv", "below": 0.99}])
    done = python(folder, "-m", "streamprf", "run", config)
    assert (done.returncode, parse(done.stdout)[0]["npv"]) == (3, expected)

    program = f"""
import http.client, json, time, streamprf
port = {free_port()}
monitor = streamprf.Monitor(metrics=["npv"], prometheus=port)
monitor.update_many({TRUE}, {PREDICTED})
for _ in range(600):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/metrics")
    page = connection.getresponse().read().decode().splitlines()
    if samples := [float(row.split()[1]) for row in page if row.startswith("streamprf_npv_ratio")]:
        break
    time.sleep(0.1)
print(json.dumps([monitor.snapshot()[0]["npv"], *samples]))
"""
    assert json.loads(python(folder, "-c", program).stdout) == [expected, expected]
