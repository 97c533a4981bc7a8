"""A state with 5,000,000 waiting ids, beside the last release that kept them in SQLite."""

import json
import os
import subprocess
import sys
from statistics import median

from tests.benchmarks.measuring import ROWS, Figure, make_log
from tests.support import ROOT, Folder

RELEASE = "99e12cb5a45de77ade51cd0e2260038e7a9d88cf"

# Runs the command, and notes the CPU time of each commit. A follow gets ten labels after each of 30 commits.
PROBE = """
import atexit, hashlib, json, os, runpy, signal, sys, time
from streamprf.runner.commit import Committer

real, commits = Committer.commit, []

def commit(self):
    began = time.process_time()
    real(self)
    commits.append(time.process_time() - began)
    if "--follow" in sys.argv and len(commits) <= 30:
        with open("labels.csv", "a") as labels:
            for number in range(10 * len(commits), 10 * len(commits) + 10):
                print(hashlib.md5(f"call-{number}".encode()).hexdigest(), 1, sep=",", file=labels)
    elif "--follow" in sys.argv and len(commits) == 31:
        os.kill(os.getpid(), signal.SIGINT)

def report():
    peak = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
    print(json.dumps({"commits": commits, "cpu": time.process_time(), "megabytes": peak / 1024}))

Committer.commit = commit
atexit.register(report)
runpy.run_module("streamprf", run_name="__main__")
"""


def measure(folder):
    log = make_log(folder, "waiting.csv", select="md5(id) as id, ts, model, y_pred")
    (release := folder / "release").mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, "streamprf"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=release, check=True)
    ours, theirs = costs(Folder(folder / "ours"), ROOT, log), costs(Folder(folder / "theirs"), release, log)
    for name, value in ours.items():
        note = f"{value:,.1f} against {theirs[name]:,.1f}"
        yield Figure(f"{name} / the release", value / theirs[name], "x", most=4 / 3, note=note)


def costs(folder, source, log):
    def probe(*flags):
        command, env = [sys.executable, "-c", PROBE, "run", config, *flags], {"PYTHONPATH": str(source)}
        output = subprocess.check_output(
            command, cwd=folder.path, env=os.environ | env, stderr=subprocess.DEVNULL
        )
        return json.loads(output)

    folder.write("labels.csv", "id,y_true\n")
    job = {"state": "state", "outputs": ["out.jsonl"], "group_by": ["model"], "columns": {"time": "ts"}}
    config = folder.configure(str(log), truth={"paths": ["labels.csv"]}, **job)
    first, restart, follow = probe(), probe(), probe("--follow")
    assert folder.lines("out.jsonl")[-1]["pending"] == ROWS - 300
    return {
        "the first run's commits, CPU s": sum(first["commits"]),
        "the first run, MB": first["megabytes"],
        "a restart, CPU s": restart["cpu"],
        "a restart, MB": restart["megabytes"],
        "a commit of ten labels, CPU ms": 1000 * median(follow["commits"]),
        "on disk, MB": sum(each.stat().st_size for each in folder.path.glob("state*")) / 2**20,
    }
