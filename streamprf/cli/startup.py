"""Load NumPy and Arrow, and tune the process for a run. Only for a process that the command owns."""

import atexit
import gc
import os
import sys


class _NoPandas:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ImportError(name)


def load_quickly() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing here multiplies matrices
    # glibc would hand each block's buffers back to the system, and fault them in again for the next block.
    # Allocating and freeing one larger buffer raises its threshold, so that it keeps them.
    bytes(16 << 20)
    gc.disable()
    import pyarrow as pa
    import pyarrow.compute

    # Arrow would take over SIGINT and SIGTERM while it reads CSV, and cancel a block that must be finished.
    pa.enable_signal_handlers(False)
    # Arrow imports pandas, where it is installed, the first time that it converts a list. That takes
    # longer than reading a million rows, and Arrow remembers if it fails.
    sys.meta_path.insert(0, _NoPandas)
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(_NoPandas)
    gc.freeze()  # no collection need walk the libraries' own objects
    atexit.register(gc.freeze)  # the last collection would only walk what is about to be freed anyway
    gc.set_threshold(50_000)  # a block's rows are many, and hold no cycles
    gc.enable()
