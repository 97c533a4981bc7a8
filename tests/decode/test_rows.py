"""Every row is counted, unlabelled or rejected, and a bad one never costs its neighbours."""

import random

import pytest

from streamprf.errors import UserError
from tests.support import as_csv, cells, jsonl, make_rows

GOOD = '{"y_true": 1, "y_pred": 1}\n'
REJECTS = {"rejects": "bad.jsonl"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"y_true": 1, "y_p', "not a whole JSON object"),
        ('{"y_true": 1, "y_p' + GOOD.strip(), "not a whole JSON object"),
        (GOOD.strip() * 2, "not a whole JSON object"),
        ('{"meta": ' + GOOD.strip(), "not a whole JSON object"),
        ("[1, 2]", "not an object"),
        ('{"y_true": 1, "y_pred": null}', "prediction is missing"),
        ('{"y_true": 1, "y_pred": 0.7}', "columns.score"),
        ('{"y_true": "maybe", "y_pred": 1}', "pos_label"),
        ('{"y_true": [1], "y_pred": 1}', "multilabel"),
        ('{"y_true": 1, "y_pred": 1, "x": ' + "[" * 20_000 + "]" * 20_000 + "}", "nested too deeply"),
        ('{"y_true": 1, "y_pred": 1, "x": "' + "x" * 60_000 + '"}', "limits.line_bytes"),
    ],
    ids=lambda value: value[:30],
)
@pytest.mark.parametrize("block", [256, 1 << 20])
def test_a_bad_json_row_is_kept_with_its_line_and_cause(folder, row, cause, block):
    folder.block = block
    result = folder.read(f"{GOOD}\n{row}\n{GOOD}", input=REJECTS, limits={"line_bytes": 50_000})
    assert (result.last["n"], result.last["rejected"]) == (2, 1)
    (reject,) = folder.lines("bad.jsonl")
    assert (reject["file"], reject["line"], reject["row"][:900]) == (str(folder / "log"), 3, row[:900])
    assert cause in reject["reason"]
    assert "log, line 3" in result.said


@pytest.mark.parametrize("row", ["1", "1,1,a,b", '1,1,"never closed', '1,"1', "1,\0,x", "1,,x", '"1","1'])
def test_a_bad_csv_row_spares_its_neighbours(folder, row):
    log = f'y_true,y_pred,note\n1,1,"two\nlines"\n{row}\n1,1,x\n"1","1","quoted"\n'
    line = folder.read(log, input=REJECTS).last
    assert (cells(line), line["rejected"]) == ((3, 0, 0, 0), 1)
    assert [(each["line"], each["row"]) for each in folder.lines("bad.jsonl")] == [(4, row)]


def test_a_stray_quote_does_not_stall_a_follow(folder):
    with folder.stepping(folder.write("log", 'y_true,y_pred,note\n1,1,"oops\n1,1,a\n1,1,b\n')) as follow:
        line = follow.poll()
    assert (line["n"], line["rejected"]) == (2, 1)


def test_other_elements_of_an_array_are_rejected(folder):
    line = folder.read(f'[{GOOD}, 5,\n"text", [1], {GOOD}, {{"y_true": 1', input=REJECTS).last
    assert (line["n"], [each["line"] for each in folder.lines("bad.jsonl")]) == (2, [2, 3, 3, 4])


@pytest.mark.parametrize("truth", ["null", '""', '" "', '"None"', '"NA"', "NaN"])
def test_a_missing_truth_is_unlabelled_and_never_a_negative(folder, truth):
    line = folder.read(f'{GOOD}{{"y_true": {truth}, "y_pred": 1}}\n{{"y_pred": 1}}\n').last
    assert (cells(line), line["unlabelled"], line["rejected"]) == ((1, 0, 0, 0), 2, 0)


def test_the_truth_may_first_appear_far_into_the_log(folder):
    line = folder.read('{"pred": 1}\n' * 20_000 + '{"label": 1, "pred": 1}\n').last
    assert (line["tp"], line["unlabelled"]) == (1, 20_000)


def test_a_renamed_truth_does_not_pass_for_unlabelled(folder):
    result = folder.read(GOOD * 5000 + '{"label": 1, "y_pred": 1}\n')
    assert (result.last["rejected"], "'label' where earlier rows have 'y_true'" in result.said) == (1, True)


@pytest.mark.parametrize(
    ("log", "job", "message"),
    [
        (GOOD, {"columns": {"y_true": "y_tru"}}, "'y_tru' .*did you mean 'y_true'"),
        ("y_true,y_pred\n1,1\n", {"group_by": ["region"]}, r"'region' \(group_by\)"),
        ("sym,y_pred\n1,1\n", {}, "set columns.y_true to one of: sym, y_pred"),
        ("label,target,y_pred\n1,1,1\n", {}, "'label' and 'target'"),
        ("y_true,y_pred,y_pred\n1,1,0\n", {}, "two columns called 'y_pred'"),
        ("y_true,y_pred\ncat,dog\n", {}, "none of the 1 rows.*line 2.*pos_label"),
        ("y_true,y_pred\n,1\n", {}, "no row has a truth"),
        (GOOD, {"columns": {"id": "nope"}}, r"'nope' \(columns.id\)"),
        (GOOD, {"alerts": [{"metric": "average_precision", "below": 0.9}]}, "set columns.score"),
        (f'{{"rows": [{GOOD.strip()}, {GOOD.strip()}]}}', {}, "set columns.y_true"),
        (GOOD, {"every": "1m"}, "set columns.time"),
        (GOOD + "oops\n", {"input": {"on_error": "fail"}}, "line 2"),
    ],
)
def test_a_log_that_cannot_be_counted_fails_and_replaces_nothing(folder, log, job, message):
    folder.read(GOOD, outputs=["out.jsonl"])
    before = (folder / "out.jsonl").read_text()
    with pytest.raises(UserError, match=message):
        folder.read(log, **{"every": 1, "outputs": ["out.jsonl"], "state": "state", **job})
    assert ((folder / "out.jsonl").read_text(), (folder / "state").exists()) == (before, False)


def test_warnings_are_limited_and_rejects_are_not(folder):
    result = folder.read(GOOD + "oops\n" * 500, input=REJECTS | {"max_rejected": 1})
    assert (result.said.count("warning:"), len(folder.lines("bad.jsonl"))) == (11, 500)
    folder.read(GOOD, input=REJECTS)
    assert folder.lines("bad.jsonl") == []


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 12)):
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(3)] = rng.choice(
            [b"", *(bytes([byte]) for byte in b'"\\,={}[]\n\0\xff\xc3 :')]
        )
    return bytes(data)


ROWS = make_rows(30)
SAMPLES = {
    "jsonl": ("", jsonl(ROWS)),
    "logfmt": (
        "",
        "".join(f'note="a b" y_true={row["y_true"]} y_pred=1 ts={row["ts"]} model=m\n' for row in ROWS),
    ),
    "csv": tuple(as_csv(ROWS).partition("y_pred\n")[::2]),
    "array": ("[", jsonl(ROWS).replace("}\n", "},\n")),
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_damaged_logs_never_crash_and_every_line_is_accounted_for(folder, monkeypatch, kind):
    head, body = SAMPLES[kind]
    head += "y_pred\n" * (kind == "csv") + body.splitlines(keepends=True)[0]
    for seed in range(24):
        rng = random.Random(seed)
        data = head.encode() + mutated(body.encode(), rng)
        job = {
            "input": {"max_rejected": 1, "escape": '"'},
            "every": "1h",
            "group_by": ["model"],
            "columns": {"y_true": "y_true", "y_pred": "y_pred", "time": "ts"},
        }
        line = folder.read(data, **job).last
        with monkeypatch.context() as patch:
            patch.setattr(folder, "block", 130)
            assert folder.run("log", **job).last == line, seed
        lines = [
            text
            for text in data.split(b"\n")[kind == "csv" :]
            if text.strip(b"\0 ," if kind == "csv" else b"\0 ")
        ]
        if kind != "array" and not (kind == "csv" and data.count(b'"') > 1):
            assert line["n"] + line["rejected"] + line["unlabelled"] == len(lines), seed


@pytest.mark.parametrize("state", [None, "state"])
def test_an_unclosed_object_does_not_hide_the_rest_of_an_array(folder, state):
    with pytest.raises(UserError, match="never closed"):
        folder.read(f'[{GOOD}, {{"y_true": 1, {GOOD}, {GOOD}]', state=state)


def test_broken_json_inside_a_string_is_rejected(folder):
    line = folder.read([{"log": GOOD}, {"log": GOOD[:15]}, {"log": "starting up"}]).last
    assert (line["n"], line["rejected"], line["unlabelled"]) == (1, 1, 1)


def test_one_file_that_lacks_a_named_column_is_warned_of(folder):
    logs = folder.write("a.csv", "obs,pred\n1,1\n"), folder.write("b.csv", "truth,pred\n1,1\n")
    assert "b.csv has no column for y_true" in folder.run(*logs, columns={"y_true": "obs"}).said


def test_one_file_of_several_without_the_truths_key_is_warned_of(folder):
    folder.write("a", [{"y_pred": 1}, {"y_true": 1, "y_pred": 1}])
    result = folder.run("a", folder.write("b", [{"gt": 1, "y_pred": 1}]))
    assert (result.last["unlabelled"], result.said.count("have no y_true")) == (2, 1)
    assert "/b have no y_true" in result.said
