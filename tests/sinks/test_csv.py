import csv

import pytest

from tests.support import make_rows


def table(folder):
    with open(folder / "out.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_holds_what_json_does(folder):
    result = folder.read(make_rows(50), every=20, group_by=["model"], betas=[0.5], outputs=["-", "out.csv"])
    for row, line in zip(table(folder), result.lines, strict=True):
        assert (row["scope"], row["group.model"]) == (
            ("group", line["group"]["model"]) if line["group"] else ("stream", "")
        )
        assert (float(row["f0_5"]), float(row["recall_ci_low"]), int(row["tn"])) == (
            line["f0_5"],
            line["recall_ci"][0],
            line["tn"],
        )
        assert (row["final"], row["time"]) == (str(line["final"]).lower(), "")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@cmd", "'quoted"])
def test_text_that_a_spreadsheet_would_run_stays_text(folder, text):
    folder.read([{"y_true": 1, "y_pred": 1, "m": text}], group_by=["m"], outputs=["out.csv"])
    assert table(folder)[1]["group.m"] == "'" + text


def test_no_label_can_break_a_json_line(folder):
    text = "a\u2028b\x85c\nd"
    assert folder.read([{"y_true": 1, "y_pred": 1, "m": text}], group_by=["m"]).lines[1]["group"] == {
        "m": text
    }


def test_a_table_that_begins_before_the_first_label_has_the_columns_of_the_scores(folder):
    job = {"state": "state", "outputs": ["out.csv"], "truth": {"paths": ["labels"]}}
    folder.read([{"id": 1, "score": 0.9}, {"id": 2, "score": 0.2}], **job)
    folder.write("labels", [{"id": 1, "y_true": 1}, {"id": 2, "y_true": 0}])
    folder.run("log", **job)
    assert [row["average_precision"] for row in table(folder)] == ["", "1.0"]
