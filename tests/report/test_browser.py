"""The page in a real browser."""

import subprocess
import sys

import pytest

from tests.report.browser import chromium, needs_chromium
from tests.support import ROOT, Folder, make_rows, some

pytestmark = needs_chromium

HOSTILE = [
    "<script>document.title='ran'</script>",
    "\"><img src=missing.png onerror=document.title='ran'>",
    "</table></style><link rel=stylesheet href=missing.css>",
    "{{ 7 * 7 }} $x^$ &amp;",
    "wide" * 40,
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """With those labels as classes, as groups and in the name of a rule."""
    folder = Folder(tmp_path_factory.mktemp("hostile"))
    rows = [row | {"model": HOSTILE[n % 5]} for n, row in enumerate(make_rows(200, classes=HOSTILE))]
    job = {
        "task": "multiclass",
        "every": 50,
        "group_by": ["model"],
        "state": "state.json",
        "name": "<i>job</i>",
    }
    rule = {"name": "<b>low</b>", "metric": "recall", "below": 0.99}
    folder.run(folder.write("log.jsonl", rows), outputs=["out.jsonl"], alerts=[rule], **job)
    folder.call("report", "out.jsonl", "state.json", "-o", "report.html")
    return folder / "report.html"


def test_hostile_labels_stay_text_and_nothing_is_fetched(browser, page):
    assert browser.open(page) == []
    assert browser.value_of("document.title").startswith("Classifier report")
    assert browser.value_of("document.querySelectorAll('script, body link, [onerror]').length") == 0
    for section in "groups", "classes":
        names = f"[...document.querySelectorAll('#{section} bdi')].map(each => each.textContent)"
        assert set(browser.value_of(names)) == set(HOSTILE)
    parts = browser.value_of("[...document.querySelectorAll('#why tbody bdi')].map(each => each.textContent)")
    assert sorted(parts) == sorted(HOSTILE * 2)
    assert browser.value_of("document.querySelector('h1').innerText") == "<i>job</i>"
    assert "<b>low</b>" in browser.value_of("document.querySelector('#alerts').innerText")
    widths = browser.value_of("[...document.images].map(each => each.naturalWidth)")
    assert widths and all(widths)


def test_a_fetch_would_be_seen(browser, tmp_path):
    (tmp_path / "page.html").write_text("<img src=missing.png>")
    assert browser.open(tmp_path / "page.html") == [(tmp_path / "missing.png").as_uri()]


def test_the_page_fits_a_phone(browser, page):
    browser.open(page, width=360)
    assert browser.value_of("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(
    ("kind", "task", "cause"),
    some(
        [
            ("mix", "binary", "traffic moved to region=partner"),
            ("class", "multiclass", "class=refund got worse"),
        ]
    ),
)
def test_the_cause_is_on_the_first_screen_under_eight_firing_rules(browser, folder, kind, task, cause):
    log = subprocess.check_output([sys.executable, ROOT / "examples/make_incident_log.py", kind])
    rules = [
        {"name": f"accuracy_floor_for_region_{n}", "metric": "accuracy", "below": 0.99} for n in range(8)
    ]
    job = {"task": task, "every": "6h", "group_by": ["region"], "alerts": rules, "outputs": ["out.jsonl"]}
    folder.run(folder.write("log.csv", log), **job)
    assert "Warning" not in folder.call("report", "out.jsonl", "-o", "report.html").said
    for width in 1280, 390:
        browser.open(folder / "report.html", width)
        assert cause in browser.value_of("document.querySelector('.cause').innerText")
        assert browser.value_of("document.querySelector('.cause').getBoundingClientRect().bottom") < 660
        assert browser.value_of("document.documentElement.scrollWidth") <= width
