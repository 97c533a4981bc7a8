import gzip
import json

import pytest

from streamprf import BinaryCounter
from streamprf.decode.snapshots import read_snapshots
from streamprf.errors import ConfigError, UserError
from streamprf.plot.figures import overview
from streamprf.plot.files import write_picture

CSV = (
    "events,time,final,window,group.model,scope,n,precision,recall,f0_5,precision_ci_low,precision_ci_high,alerts\r\n"
    "9,2026-03-01T10:05:00Z,false,all,,stream,9,0.5,1.0,1e-05,0.25,0.75,'=a|b\r\n"
    "9,2026-03-01T10:05:00Z,false,all,,group,1,,0.0,0.0,,,\r\n"
    "9,2026-03-01T10:05:00Z,false,all,007,group,1,,0.0,0.0,,,\r\n"
    '9,,true,all,"\'\'é,\n""b",group,1.5,,0.0,0.0,,,\r\n'
)
FIRST = {"events": 9, "time": "2026-03-01T10:05:00Z", "final": False, "window": "all", "group": {}, "n": 9}
FIRST |= {"precision": 0.5, "recall": 1.0, "f0_5": 1e-5, "precision_ci": [0.25, 0.75], "alerts": ["=a", "b"]}
GROUP = FIRST | {"n": 1, "precision": None, "recall": 0.0, "f0_5": 0.0, "precision_ci": None, "alerts": []}
LINES = [
    FIRST,
    GROUP | {"group": {"model": None}},
    GROUP | {"group": {"model": "007"}},
    GROUP | {"group": {"model": "'é,\n\"b"}, "time": None, "final": True, "n": 1.5},
]
JSON = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in LINES)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "out").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_snapshots(tmp_path / "out")

    return read


@pytest.mark.parametrize("text", [CSV, JSON], ids=["csv", "json"])
def test_both_formats_give_the_same_lines(read, text):
    assert read(text) == read(text.rstrip()) == read(f"\ufeff{text}\n") == LINES
    assert read(text + text) == LINES + LINES


@pytest.mark.parametrize("text", [CSV, JSON], ids=["csv", "json"])
def test_a_last_line_cut_at_any_byte_is_left_out(read, text):
    data = text.encode()
    start = data.rindex(b"\n", 0, data.rindex("é".encode()))
    for end in range(start + 1, len(data.rstrip())):
        assert read(data[:end]) == LINES[:-1], data[:end]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "out holds no snapshots"),
        (CSV.splitlines(keepends=True)[0], "out holds no snapshots"),
        ('{"y_true": 1}', "out, line 1: .*no 'events'.*streamprf run"),
        ("label,score\n1,0.5\n", "out, line 1: .*column 'events'"),
        ("[1]\n", "out, line 1: .*not an object"),
        (gzip.compress(JSON.encode(), mtime=0), "neither JSON nor a CSV"),
        (JSON + "oops\n" + JSON, "out, line 5: .*'oops' is not JSON"),
        (JSON.replace('"precision": 0.5', '"precision": 50'), "line 1: .*precision=50"),
        (CSV.replace("0.5,1.0", "half,1.0"), "line 2: .*precision='half'"),
        (CSV.replace("007,", ""), "line 4: .*12 cells"),
        (CSV + '9,"\n' + CSV.splitlines(keepends=True)[1] * 20, "line 27: .*end of data"),
        (CSV.replace("stream", "river"), "line 2: .*scope='river'"),
    ],
)
def test_what_is_no_snapshot_file_is_refused_with_its_place(read, content, words):
    with pytest.raises(UserError, match=words):
        read(content)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in tmp_path / "missing", tmp_path:
        with pytest.raises(UserError, match="cannot read"):
            read_snapshots(path)


@pytest.mark.parametrize(("name", "mark"), [("a.png", b"\x89PNG"), ("a.SVG", b"<svg"), ("a.pdf", b"%PDF")])
def test_the_suffix_chooses_the_format(tmp_path, name, mark):
    write_picture(overview(BinaryCounter()), tmp_path / name)
    assert mark in (tmp_path / name).read_bytes()[:300]


def test_a_bad_path_is_an_error_that_leaves_nothing_behind(tmp_path):
    figure = overview(BinaryCounter())
    with pytest.raises(ConfigError, match=r"a\.jpg.*\.png, \.svg or \.pdf"):
        write_picture(figure, tmp_path / "a.jpg")
    with pytest.raises(UserError, match=r"cannot write .*a\.png") as caught:
        write_picture(figure, tmp_path / "missing" / "a.png")
    assert caught.value.exit_status == 1
    assert not list(tmp_path.iterdir())
