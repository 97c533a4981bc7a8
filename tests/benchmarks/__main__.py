"""Measure streamprf beside its peers, check that their answers agree, and print the ratios.

    python -m tests.benchmarks [PART ...]    # the keys of PARTS; all by default

Exits 1 if a figure misses its bar. Needs the extra `dev`, Linux, and 3 GB in the temporary folder.
"""

import os
import platform
import sys
import tempfile

from tests.benchmarks import (
    alerts,
    audits,
    batches,
    causes,
    files,
    follow,
    gains,
    growth,
    kafka,
    library,
    logs,
    monitor,
    ordered,
    refusals,
    state,
    waiting,
)
from tests.support import Folder

PARTS = {
    "library": library,
    "monitor": monitor,
    "logs": logs,
    "batches": batches,
    "growth": growth,
    "ordered": ordered,
    "kafka": kafka,
    "state": state,
    "waiting": waiting,
    "follow": follow,
    "files": files,
    "alerts": alerts,
    "causes": causes,
    "audits": audits,
    "gains": gains,
    "refusals": refusals,
}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"no such part: {', '.join(unknown)}; choose from {', '.join(PARTS)}")
print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}")
missed = []
with tempfile.TemporaryDirectory() as scratch:
    for name in sys.argv[1:] or PARTS:
        print(f"\n{name}")
        for figure in PARTS[name].measure(Folder(scratch)):
            print(f"  {figure}", flush=True)
            missed += [] if figure.meets_bar else [figure.name]
sys.exit(f"\nmissed: {'; '.join(missed)}" if missed else 0)
