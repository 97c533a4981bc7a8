"""CSV with a backslash before a quote, as Spark writes it."""

import random
from collections import Counter

import pytest

from streamprf.errors import UserError
from tests.support import cells, recount

ESCAPE = {"escape": "\\"}


def as_spark(cell):
    """Spark quotes a cell only where it must, and escapes only inside quotes."""
    if not set(cell) & set('",\n'):
        return cell
    return '"' + cell.replace("\\", "\\\\").replace('"', '\\"') + '"'


def spark_log(count, seed):
    rng = random.Random(seed)
    texts = ["a" + "".join(rng.choices('a",\n\\', k=rng.randrange(6))).rstrip("\n") for _ in range(40)]
    rows = [
        {"text": rng.choice(texts), "y_true": rng.randrange(2), "y_pred": rng.randrange(2)}
        for _ in range(count)
    ]
    lines = (f"{as_spark(row['text'])},{row['y_true']},{row['y_pred']}\n" for row in rows)
    return rows, "text,y_true,y_pred\n" + "".join(lines)


@pytest.mark.parametrize("seed", range(4))
def test_escaped_cells_keep_their_text_wherever_a_block_ends(folder, seed):
    rows, log = spark_log(300, seed)
    folder.block = 50 + 200 * seed
    result = folder.read(log, input=ESCAPE, group_by=["text"])
    groups = {line["group"]["text"]: line["n"] for line in result.lines if line["group"]}
    assert groups == Counter(row["text"] for row in rows)
    assert (cells(result.last), result.last["rejected"]) == (recount(rows), 0)


def test_workers_read_escaped_cells_with_line_ends(folder):
    rows, log = spark_log(60_000, 0)
    line = folder.call("run", folder.configure(folder.write("log.csv", log), input=ESCAPE), "--jobs", 2).last
    assert (cells(line), line["rejected"]) == (recount(rows), 0)


@pytest.mark.parametrize("cell", ['said "hi", then', 'said "hi" then', 'x"', '"x', 'a"b\nc', '5", 6'])
def test_a_file_that_needs_the_escape_names_it(folder, cell):
    log = f"text,y_true,y_pred\n{as_spark(cell)},1,1\nplain,1,0\n"
    assert "input.escape" in folder.read(log).said
    result = folder.read(log, input=ESCAPE)
    assert (cells(result.last), "warning" in result.said) == ((1, 0, 1, 0), False)


@pytest.mark.parametrize("cell", [r'"C:\"', r'"{""a"": ""\""b\"" c""}"', r"C:\dir"])
def test_backslashes_in_standard_csv_draw_no_warning(folder, cell):
    result = folder.read(f"text,y_true,y_pred\n{cell},1,1\n")
    assert (cells(result.last), "warning" in result.said) == ((1, 0, 0, 0), False)


def test_a_rejected_row_is_kept_as_it_was_written(folder):
    row = r'"a \"b\"",1'
    folder.read(f"text,y_true,y_pred\n{row}\nc,1,1\n", input={**ESCAPE, "rejects": "rejects.jsonl"})
    assert row in folder.lines("rejects.jsonl")[0].values()


def test_each_log_has_its_own_key_for_escapes(folder):
    folder.write("truth", "id,text,label\n" + "".join(f'{n},"a \\"b\\" c",1\n' for n in range(30)))
    log, truth = [{"id": n, "pred": 1} for n in range(30)], {"paths": ["truth"]}
    with pytest.raises(UserError, match=r"set truth\.escape"):
        folder.read(log, truth=truth, input={"escape": '"'})
    assert folder.read(log, truth=truth | {"escape": "\\"}).last["tp"] == 30
