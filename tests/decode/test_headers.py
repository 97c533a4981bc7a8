"""CSV headers that come in mid-file, and rows that only look like one."""

import pytest

from tests.support import cells


@pytest.mark.parametrize(
    ("second", "job"),
    [
        ("y_true,y_pred,score\ncat,dog,1\n", {}),
        ("prediction,label,note\ndog,cat,x\n", {}),
        ("region,y_pred,y_true\nx,dog,cat\n", {}),
        ("y_pred,y_true,version\ndog,cat,x\n", {"group_by": ["model"]}),
        ("y_true,y_pred,model,region\ncat,dog,x,x\n", {"group_by": ["region"]}),
    ],
)
def test_files_that_were_joined_end_to_end_each_keep_their_header(folder, second, job):
    line = folder.read("y_true,y_pred,model\n" + "cat,dog,x\n" * 3 + second, task="multiclass", **job).last
    assert ({label: each["support"] for label, each in line["classes"].items()}, line["rejected"]) == (
        {"cat": 4, "dog": 0},
        0,
    )


def test_a_later_header_with_more_columns_does_not_make_titles_of_the_rows_above(folder):
    assert cells(folder.read("y_true,y_pred\n1,0\n1,0\ny_true,y_pred,score\n1,1,0.9\n").last) == (1, 0, 2, 0)


def test_a_prediction_that_a_later_header_brings_is_used(folder):
    assert cells(folder.read("y_true,score\n1,.9\ny_true,y_pred,score\n1,0,.9\n").last) == (1, 0, 1, 0)


@pytest.mark.parametrize("unfinished", ["2,0,1", "2,0,", "x,0"])
def test_a_header_on_the_line_of_an_unfinished_row_costs_only_that_line(folder, unfinished):
    line = folder.read(f"id,y_true,y_pred\n1,1,1\n{unfinished}id,y_true,y_pred\n3,1,0\n").last
    assert (cells(line), line["rejected"]) == ((1, 0, 1, 0), 1)


def test_a_byte_order_mark_before_a_later_header_draws_no_warning(folder):
    result = folder.read("y_true,y_pred\n1,0\n\ufeffy_pred,y_true\n1,0\n")
    assert (cells(result.last), "warning:" in result.said) == ((0, 1, 1, 0), False)


def test_a_row_that_holds_usual_names_among_values_is_no_header(folder):
    log = "n,event,y_true,y_pred\n1,prediction,clutter,target\n2,prediction,target,clutter\n"
    assert cells(folder.read(log, pos_label="target").last) == (0, 1, 1, 0)
