"""Run streamprf on a Dask cluster, and check the result against a serial run. Needs the extra `dask`.

The cluster here is two local workers. On real machines, start `dask scheduler` and `dask worker` instead,
and keep the logs where every worker finds them at the same path.
"""

import subprocess
import sys
from pathlib import Path

from distributed import LocalCluster

LOG = Path(__file__).with_name("phishing.csv")
COLUMNS = "columns={y_true: is_phishing, y_pred: flagged, score: probability}"


def run(*options: str) -> str:
    command = [sys.executable, "-m", "streamprf", "run", str(LOG), "--set", COLUMNS, *options]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


if __name__ == "__main__":
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        on_cluster = run("--scheduler", cluster.scheduler_address)
    print(on_cluster, end="")
    print("equal to a serial run:", on_cluster == run())
