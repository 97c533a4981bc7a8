"""Alert rules as people use them: from suggested configs, over restarts, and while they edit them."""

import random

import pytest
import yaml

from streamprf.cli.init.text import guess_config
from tests.support import MARCH, ROOT


def stream(*phases, classes=(0, 1), seed=0):
    """Each phase is (events, the share of them that are right). An event comes each second."""
    rng, rows = random.Random(seed), []
    for count, share in phases:
        for _ in range(count):
            truth, other = rng.sample(classes, 2)
            guess = truth if rng.random() < share else other
            rows.append({"ts": MARCH + len(rows), "model": "a", "y_true": truth, "y_pred": guess})
    return rows


@pytest.mark.parametrize("classes", [(0, 1), ("cat", "dog", "fox"), ("a|b", "b|c", "a")])
@pytest.mark.parametrize(("later", "status"), [(0.9, 0), (0.7, 3)])
def test_the_rule_that_init_suggests_tells_a_fall(folder, classes, later, status):
    log = folder.write("log", stream((3000, 0.9), (2000, later), classes=classes))
    text = guess_config(str(folder / log), None, print)
    assert "alerts" not in yaml.safe_load(text)
    result = folder.run(**yaml.safe_load(text.replace("# alerts:", "alerts:")))
    assert (result.status, result.said.count("decay is firing")) == (status, bool(status))


@pytest.mark.parametrize(("later", "firing"), [(0.9, []), (0.85, ["decay"]), (0.7, ["floor", "decay"])])
def test_the_rules_of_the_monitor_config(folder, later, firing):
    shipped = yaml.safe_load((ROOT / "configs/monitor.yaml").read_text())
    job = {key: shipped[key] for key in ("windows", "group_by", "alerts")}
    assert folder.read(stream((8000, 0.9), (8000, later)), every="5m", **job).last["alerts"] == firing
