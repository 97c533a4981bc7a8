"""Memory for a long log in time order, with a snapshot each minute for many groups."""

import os

from tests.benchmarks.measuring import Figure, make_log, peak_megabytes

GROUPS, ROWS_A_DAY = 100, 86_400


def measure(folder):
    peaks = []
    for days in 2, 20:
        select = "1740787200 + row_number() over () as ts, model, y_true, y_pred"
        log = make_log(folder, f"{days}-days.csv", days * ROWS_A_DAY, groups=GROUPS, select=select)
        job = "--every", "1m", "--window", "1m", "--set", "group_by=[model]", "--output", os.devnull
        peaks.append(peak_megabytes("run", log, *job))
    yield Figure(
        "20 days by minute and group / 2, peak memory",
        peaks[1] / peaks[0],
        "x",
        most=1.5,
        note=f"{peaks[1]:.0f} MB",
    )
