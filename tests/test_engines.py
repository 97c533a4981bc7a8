"""The examples that merge workers run on the real engines, and give scikit-learn's scores."""

import os
import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from sklearn.metrics import precision_recall_fscore_support

from tests.support import ROOT

EXAMPLES = ROOT / "examples"


def needs(package):
    return pytest.mark.skipif(not find_spec(package), reason=f"{package} is not installed")


needs_java = pytest.mark.skipif(
    not (os.environ.get("JAVA_HOME") or shutil.which("java")), reason="Spark needs a Java runtime"
)


def output_of(name, tmp_path):
    command = [sys.executable, EXAMPLES / name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@needs("torch")
def test_two_ranks_add_up_to_one_pass(tmp_path):
    assert "equal to one pass: True" in output_of("torch_distributed.py", tmp_path)


@pytest.mark.parametrize(
    "name",
    ["dask_dataframe.py", pytest.param("spark_dataframe.py", marks=[needs("pyspark"), needs_java])],
)
def test_partitions_add_up_to_each_regions_scores(name, tmp_path):
    output = output_of(name, tmp_path)
    assert "equal to one pass: True" in output
    shown = {words[0]: words[2::2] for words in map(str.split, output.splitlines()) if "recall" in words}
    table = runpy.run_path(EXAMPLES / "regions.py")["make_table"]()
    for region, rows in [("(all)", table), *table.groupby("region")]:
        scores = precision_recall_fscore_support(rows["is_fraud"], rows["score"] >= 0.5, average="binary")
        assert shown[region] == [str(len(rows)), *(f"{score:.3f}" for score in scores[:3])]
