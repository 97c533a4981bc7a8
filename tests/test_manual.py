"""Every snippet in the manual, every config and every example runs, and shows what it says."""

import doctest
import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from streamprf.config.schema import KEYS, SECTIONS
from streamprf.sinks.table import Table
from tests.support import ROOT, free_port, jsonl, make_rows, until

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, *languages):
    return re.findall(rf"(?ms)^```({'|'.join(languages)})\n(.*?)^```", page.read_text())


def configs_shown(page):
    """Each config, with the log that stands right above it, or else an empty one."""
    return re.findall(r"(?m)(?:^```(?:text|json)\n([^`]*)```\n\n)?^```yaml\n([^`]*)```", page.read_text())


def example(folder, name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.run(command, cwd=folder.path, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python", "pycon")], ids=lambda page: page.name
)
def test_python_snippets_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, runner = {"__name__": "manual"}, doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for language, code in blocks(page, "python", "pycon"):
        if language == "python":
            exec(code, names)
        else:
            session = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            runner.run(session, clear_globs=False)
            names = session.globs
    assert runner.failures == 0


@pytest.mark.parametrize(
    "text",
    [text for page in PAGES for log, text in configs_shown(page) if not log],
    ids=lambda text: text[:20],
)
def test_config_snippets_run(folder, text, monkeypatch):
    monkeypatch.setenv("SLACK_URL", f"http://127.0.0.1:{free_port()}")
    rows = [
        {"ts": row["ts"], "labelled_at": row["ts"], "request_id": row["id"], "model": "m"}
        | dict.fromkeys(["label", "pred"], "spam" if "spam" in text else 1)
        | {"response": {"probability": 0.9}}
        for row in make_rows(9)
    ]
    folder.write("labels.csv", rows)
    result = folder.call("run", folder.write("c.yaml", text), folder.write("log", rows), "--output", "-")
    assert result.last["tp"] == 9


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("batches.md", [{"n": 3, "tp": 1}, {"n": 3, "tp": 2}]),
        ("containers.md", [{"n": 1, "ignored": 1, "time": "2026-01-05T10:00:07.500Z"}]),
        ("logs.md", [{"tp": 1, "fp": 1}, {"n": 1, "ignored": 3, "time": "2026-01-05T10:00:01.480Z"}]),
    ],
)
def test_configs_read_the_logs_shown_above_them(folder, name, expected):
    shown = [(log, text) for log, text in configs_shown(ROOT / "docs" / name) if log]
    for (log, text), keys in zip(shown, expected, strict=True):
        line = folder.call("run", folder.write("c.yaml", text), folder.write("log", log)).last
        assert {key: line[key] for key in keys} == keys


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", ROOT / "docs/shards.md", ROOT / "docs/following.md", ROOT / "docs/plots.md"],
    ids=lambda page: page.name,
)
def test_commands_run(folder, page):
    """All but those that need a cluster, which tests/runner/test_parallel.py starts for itself."""
    for seed, name in enumerate(["predictions.csv", "eu.jsonl", "us.jsonl"]):
        folder.write(name, make_rows(60, seed))
    for name in "config.yaml", "monitor.yaml":
        folder.write(name, "input: {paths: predictions.csv}\n")
    for name in "eu", "us", *["monitor"] * (page.name == "plots.md"):
        if page.name != "shards.md" and page.name != "following.md":
            folder.run(
                f"{name.replace('monitor', 'eu')}.jsonl",
                state=f"{name}.state.json",
                outputs=["snapshots.jsonl"],
                **({"windows": ["all", "1h"], "group_by": ["model"]} if page.name == "plots.md" else {}),
            )
    lines = [line for _, code in blocks(page, "sh") for line in code.splitlines()]
    commands = [
        shlex.split(line, comments=True)[1:]
        for line in lines
        if line.startswith("streamprf ") and "tcp:" not in line
    ]
    assert commands
    for arguments in commands:
        if "--follow" in arguments:
            with folder.process(*arguments) as process:
                until((folder / arguments[-1]).exists)
                process.terminate()
                assert process.wait(30) == 0
        elif ">" in arguments:
            folder.write(arguments[-1], folder.call(*arguments[:-2]).out)
        else:
            folder.call(*arguments)


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_config_key_is_documented():
    text = (ROOT / "docs/config.md").read_text()
    dotted = [f"{section}.{key}" for section, keys in SECTIONS.items() for key in keys]
    missing = [key for key in (*KEYS[len(SECTIONS) :], *dotted) if f"`{key}`" not in text]
    assert [key for key in missing if f"`.{key.rpartition('.')[2]}`" not in text] == []


def test_the_quickstart_prints_what_the_manual_shows(folder):
    lines, table = (
        folder.call("run", ROOT / "configs/quickstart.yaml").lines,
        Table(["f1", "f2"], by_time=False),
    )
    shown = "".join(table.render(lines[start : start + 2]) for start in range(0, len(lines), 2))
    assert blocks(ROOT / "README.md", "text")[0][1] == shown
    assert json.loads(blocks(ROOT / "docs/snapshots.md", "json")[0][1]) in lines


def test_the_manual_makes_a_report_of_the_quickstart(folder):
    for name in "configs", "examples":
        (folder / name).symlink_to(ROOT / name)
    [code] = [code for _, code in blocks(ROOT / "docs/report.md", "sh") if "quickstart.jsonl" in code]
    for line in code.splitlines()[1:]:
        folder.call(*shlex.split(line)[1:])
    assert "<b>0.866</b>" in (folder / "report.html").read_text()


def test_the_quickstarts_log_is_what_its_script_makes(folder):
    assert example(folder, "make_phishing_log.py") == (ROOT / "examples/phishing.csv").read_text()


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("online_loop.py", "recall"),
        ("choose_threshold.py", "threshold"),
        ("race_models.py", "the challenger is surely better"),
        ("merge_workers.py", "one pass in another order: True"),
        ("dask_run.py", "equal to a serial run: True"),
    ],
)
def test_an_example_runs(folder, name, shown):
    assert shown in example(folder, name)


def test_the_monitor_config_follows_the_live_example(folder):
    shutil.copy(ROOT / "configs/monitor.yaml", folder.path)
    with folder.process("run", "monitor.yaml", "live.jsonl", "--set", f"prometheus={free_port()}") as process:
        example(folder, "write_live_log.py", "live.jsonl", "--sites", "300", "--rate", "1e6")
        until((folder / "monitor.state.json").exists)
        process.terminate()
        assert process.wait(30) == 0
    assert folder.lines("snapshots.jsonl")[-1]["events"] == 600


def test_the_release_gate_passes_and_fails(folder):
    rows = make_rows(99, classes="abc")
    folder.call("run", ROOT / "configs/release-gate.yaml", folder.write("eval.csv", rows), status=3)
    perfect = folder.write("eval.csv", [row | {"y_pred": row["y_true"]} for row in rows])
    assert folder.call("run", ROOT / "configs/release-gate.yaml", perfect).last["f1"] == 1


def test_the_delayed_truth_config_joins_over_two_runs(folder):
    shutil.copy(ROOT / "configs/delayed-truth.yaml", folder.path)
    response = {"outputs": [{"score": 0.9}]}
    folder.write("predictions/1.jsonl", jsonl([{"request_id": 1, "ts": "2025-03-01", "response": response}]))
    folder.write("labels/1.csv", "request_id,is_fraud,labelled_at\n")
    assert folder.call("run", "delayed-truth.yaml", "--output", "-").last["pending"] == 1
    folder.write("labels/2.csv", "request_id,is_fraud,labelled_at\n1,yes,2025-03-09\n")
    assert folder.call("run", "delayed-truth.yaml", "--output", "-").last["tp"] == 1
