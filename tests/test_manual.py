"""Every snippet in the manual, every config and every example runs, and shows what it says."""

import doctest
import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from streamprf.config.schema import KEYS, SECTIONS, Alert
from streamprf.sinks.table import Table
from tests.sinks.test_terminal import CODES, on_a_terminal
from tests.support import ROOT, cells, free_port, jsonl, make_rows, until

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(DOCS.glob("*.md"))]
OUTPUT = "snapshots.jsonl"


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, *languages):
    return re.findall(rf"(?ms)^```({'|'.join(languages)})\n(.*?)^```", page.read_text())


def configs_shown(page):
    """Each config without a file name, with the log that stands right above it, or else an empty one."""
    return re.findall(
        r"(?m)(?:^```(?:text|json)\n([^`]*)```\n\n)?^```yaml\n(?!#)([^`]*)```", page.read_text()
    )


def save_configs(folder, page):
    """Those whose first line is a comment with their name."""
    for _, text in blocks(page, "yaml"):
        if text.startswith("#"):
            folder.write(text.split()[1], text.replace("9464", str(free_port())))


def commands(page):
    lines = [line for _, code in blocks(page, "sh") for line in code.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("streamprf ")]


def run_commands(folder, page, followed=None):
    """Each must exit 0. A follow is stopped once `followed()` holds."""
    for arguments in commands(page):
        if "--follow" in arguments:
            with folder.process(*arguments) as process:
                until(followed)
                process.terminate()
                assert process.wait(30) == 0
        elif ">" in arguments:
            folder.write(arguments[-1], folder.call(*arguments[:-2]).out)
        else:
            folder.call(*arguments)


def example(folder, name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.run(command, cwd=folder.path, check=True, capture_output=True, text=True).stdout


@each_page([page for page in PAGES if blocks(page, "python", "pycon")])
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
    [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (log, text) in enumerate(configs_shown(page))
        if not log
    ],
)
def test_config_snippets_run(folder, text, monkeypatch):
    """On a perfect model's log. Where a default waits, a row from a month later lets the others count."""
    monkeypatch.setenv("PAGER_URL", f"http://127.0.0.1:{free_port()}")
    rows = [
        {"request_id": row["id"], "ts": row["ts"], "model": row["model"]}
        | dict.fromkeys(["label", "pred"], row["y_true"])
        for row in make_rows(1200, classes=(1, *[0] * 9))
    ]
    folder.write("labels.csv", [row | {"labelled_at": row["ts"]} for row in rows])
    later = rows[0] | {"request_id": "later", "ts": rows[-1]["ts"] + 30 * 86_400}
    log = folder.write("log", [*rows, later] if "default" in text else rows)
    result = folder.call("run", folder.write("c.yaml", text), log, "--output", "-")
    assert result.last["tp"] == sum(row["label"] for row in rows)


def test_configs_read_the_logs_shown_above_them(folder):
    shown = [(log, text) for page in PAGES for log, text in configs_shown(page) if log]
    expected = [
        {"tp": 1, "ignored": 2, "time": "2026-01-05T10:00:01.480Z"},
        {"n": 3, "tp": 2},
        {"tp": 1, "tn": 1, "unlabelled": 1},
    ]
    for (log, text), keys in zip(shown, expected, strict=True):
        line = folder.call("run", folder.write("c.yaml", text), folder.write("log", log)).last
        assert {key: line[key] for key in keys} == keys


def test_the_doubt_shown_is_raised_and_settled(folder):
    rows = [{"y_true": truth, "y_pred": truth.replace("?", "spam")} for truth in ["spam", "ham", "?"] * 20]
    arguments = "run", folder.write("log.csv", rows), "--set", "pos_label=spam"
    assert blocks(DOCS / "your-log.md", "text")[-1][1] in folder.call(*arguments, status=1).said
    assert cells(folder.call(*arguments, "--set", "input.missing=[]").last) == (20, 20, 0, 20)


def test_from_a_log_to_a_first_page_and_its_cause(folder, monkeypatch):
    first, paged, port = DOCS / "first-page.md", DOCS / "paged.md", free_port()
    save_configs(folder, first)
    folder.write("predictions.csv", example(folder, "make_incident_log.py", "mix"))
    monkeypatch.setenv("PAGER_URL", f"http://127.0.0.1:{port}")
    receiver = [sys.executable, ROOT / "examples/print_pages.py"]
    with folder.process(port, command=receiver, stdout=subprocess.PIPE, text=True) as pager:
        assert pager.stdout.readline().startswith("Waiting")
        run_commands(folder, first, lambda: any(line["events"] > 29_800 for line in folder.periodic(OUTPUT)))
        pager.terminate()
        assert pager.stdout.read().split() == blocks(first, "text")[0][1].split()
    folder.call("check", "mine.yaml")

    command, shown = blocks(paged, "console")[0][1].split("\n", 1)
    printed = CODES.sub("", on_a_terminal(folder, *command.split()[2:]))
    assert " ".join(printed.split()).startswith(" ".join(shown.split()).removesuffix("..."))
    run_commands(folder, paged)
    assert "region=partner" in (folder / "report.html").read_text()
    assert (folder / "partner.png").stat().st_size


def test_the_gates_pass_and_fail(folder):
    page, truths = DOCS / "gate.md", [row["y_true"] for row in make_rows(99)]
    save_configs(folder, page)
    folder.write(
        "eval.csv", [dict.fromkeys(["label", "y_pred", "champion", "challenger"], y) for y in truths]
    )
    run_commands(folder, page)
    folder.write(
        "eval.csv", [{"label": y, "y_pred": 1 - y, "champion": y, "challenger": 1 - y} for y in truths]
    )
    for arguments in commands(page):
        assert "firing at the end" in folder.call(*arguments, status=3).said


def test_the_workers_merge(folder):
    folder.write("eu.jsonl", make_rows(60, 1)), folder.write("us.jsonl", make_rows(40, 2))
    run_commands(folder, DOCS / "merge.md")
    assert folder.call("merge", "world.state.json").last["n"] == 100


def test_a_follow_is_stopped_and_migrated(folder):
    page = DOCS / "operate.md"
    save_configs(folder, page)
    folder.write("predictions.jsonl", make_rows(60))
    run_commands(folder, page, lambda: folder.periodic(OUTPUT))
    assert folder.lines(OUTPUT)[-1]["events"] == 60


def test_no_page_with_commands_is_left_out():
    tried = {"first-page.md", "paged.md", "gate.md", "merge.md", "operate.md"}
    assert {page.name for page in PAGES if commands(page)} == tried


@each_page(PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text())
    assert set(listed) == {page.name for page in DOCS.glob("*.md")}


def test_pages_that_the_code_names_exist():
    files = [path for name in ("streamprf", "tests", "examples") for path in (ROOT / name).rglob("*.py")]
    texts = [path.read_text() for path in (*files, *ROOT.glob("configs/*.yaml"))]
    named = {name for text in texts for name in re.findall(r"docs/([\w-]+\.md)", text)}
    assert named <= {page.name for page in DOCS.glob("*.md")}


def test_every_config_key_is_documented():
    text = (DOCS / "keys.md").read_text()
    plain = [key for key in KEYS if key not in SECTIONS]
    dotted = [f"{section}.{key}" for section, keys in SECTIONS.items() for key in keys]
    assert [key for key in (*plain, *dotted, *Alert.__struct_encode_fields__) if f"`{key}`" not in text] == []


def test_the_quickstart_prints_what_the_manual_shows(folder):
    lines = folder.call("run", ROOT / "configs/quickstart.yaml").lines
    table = Table(["f1", "f2"], by_time=False)
    shown = "".join(table.render(lines[start : start + 2]) for start in range(0, len(lines), 2))
    assert blocks(ROOT / "README.md", "text")[0][1] == shown
    assert json.loads(blocks(DOCS / "output.md", "json")[0][1]) in lines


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
