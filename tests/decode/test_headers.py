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


@pytest.mark.parametrize(
    ("header", "index"),
    [
        (",y_true,y_pred\n,first,max\n", "{},"),
        (",y_true,y_pred\n,first,max\n", "row{},"),
        (",y_true,y_pred\n,first,max\nuser,,\n", "u{},"),
        (",y_true,y_pred\n,,model_a\n,,fold\n", "{},"),
        (",y_true,y_pred\n,0,0\n", "{},"),
        (",first,max\n,y_true,y_pred\nuser,,\n", "{},"),
        ("column,y_true,y_pred\nmodel,a,a\n", "{},"),
        ("user,y_true,y_pred\n,first,max\n", "{},"),
        ("y_true,y_pred\nfirst,max\n", ""),
    ],
)
@pytest.mark.parametrize("copies", [1, 2])
def test_the_further_header_rows_of_pandas_are_no_events(folder, header, index, copies):
    rows = "".join(index.format(n) + ("1,1\n", "1,0\n")[n % 2] for n in range(10))
    log = header + rows + (header.removeprefix(",first,max\n") + rows) * (copies - 1)
    line = folder.read(log, pos_label=1).last
    assert (cells(line), line["rejected"], line["unlabelled"]) == ((5 * copies, 0, 5 * copies, 0), 0, 0)


def test_a_second_header_row_above_text_labels_is_no_class(folder):
    line = folder.read(",y_true,y_pred\n,first,first\na,cat,cat\nb,dog,cat\n", task="multiclass").last
    assert list(line["classes"]) == ["cat", "dog"]


@pytest.mark.parametrize(
    "log",
    [
        "y_true,y_pred\nfirst,first\nsecond,third\n",
        "y_true,y_pred\nother,other\n1,2\n",
        ",y_true,y_pred\n,cat,cat\na,cat,dog\n",
        "y_true,y_pred,ms\ncat,cat,timeout\n" + "cat,dog,5\n" * 9,
        "y_true,y_pred\nyes,no\n" + "1,0\n" * 9,
    ],
)
def test_a_first_row_that_is_merely_unusual_counts(folder, log):
    assert folder.read(log, task="multiclass").last["n"] == log.count("\n") - 1


@pytest.mark.parametrize("notes", [("a", "", "b"), ("", "", ""), ("a", "b", "c")])
@pytest.mark.parametrize(
    ("header", "name"),
    [
        ('"y_true","y_pred","note"', '"{}"'),
        ('"y_true","y_pred","note"', '"car {}"'),
        ("y_true,y_pred,note", "{}"),
    ],
)
@pytest.mark.parametrize("first", ["", '"",'], ids=["write.table", "write.csv"])
def test_the_row_names_of_r_shift_no_column(folder, first, header, name, notes):
    rows = "".join(f"{name.format(n)},0,1,{note}\n" for n, note in enumerate(notes, 1))
    line = folder.read(f"{first}{header}\n{rows}" * 2).last
    assert (cells(line), line["rejected"]) == ((0, 6, 0, 0), 0)


def test_row_names_are_found_when_the_rows_come_after_the_header(folder):
    with folder.stepping(folder.write("log.csv", '"y_true","y_pred","note"\n')) as follow:
        follow.poll()
        folder.append("log.csv", '"1",0,1,\n')
        assert cells(follow.poll()) == (0, 1, 0, 0)


@pytest.mark.parametrize(
    "log", ["id,y_true,y_pred\n1,0,1,\n2,0,1,\n", '"id","y_true","y_pred"\n"1","0","1",\n"2","0","1",\n']
)
def test_a_trailing_delimiter_is_no_sign_of_row_names(folder, log):
    assert cells(folder.read(log).last) == (0, 2, 0, 0)


def test_among_rows_with_a_cell_too_many_an_empty_last_cell_saves_none(folder):
    line = folder.read("y_true,y_pred,note\n1,1,x\n1,0,1,a\n1,0,1,\n0,0,1,b\n").last
    assert (cells(line), line["rejected"]) == ((1, 0, 0, 0), 3)


def test_nuls_after_a_label_make_no_other_class(folder):
    line = folder.read("y_true,y_pred,n\n" + "cat,cat,1\n" * 9 + "cat\0\0,cat,2\n", task="multiclass").last
    assert (list(line["classes"]), line["n"]) == (["cat"], 10)
