"""`streamprf plot`: draw a snapshot file or a state."""

import re
from pathlib import Path
from typing import Any

from streamprf.cli import merge
from streamprf.decode.snapshots import read_snapshots
from streamprf.errors import ConfigError
from streamprf.monitor import diagnostics
from streamprf.monitor.aggregates import sweep_is_whole
from streamprf.monitor.plan import ALL, SWEEP, WHOLE
from streamprf.plot import history
from streamprf.plot.figures import overview
from streamprf.plot.files import picture_format, write_picture
from streamprf.runner import guards
from streamprf.sinks.terminal import Terminal
from streamprf.state import document, saving


def draw(file: str, picture: str, terminal: Terminal) -> None:
    picture_format(Path(picture))
    if guards.same_file(file, picture):
        raise ConfigError(f"{picture} is the file to draw; give -o another path")
    with open(file, "rb") as opened:
        head = opened.read(4096)
    if not re.match(rb'\s*\{\s*"(format|version|crc32|checkpoint|shards)"', head):  # a state's members
        figure = history(read_snapshots(Path(file)))
    else:
        figure = _draw_state(file, terminal)
    write_picture(figure, Path(picture))


def _draw_state(file: str, terminal: Terminal) -> Any:
    saves = merge.choose([file], terminal)
    if all(found.shard.run is None for found in saves):
        with document.blaming(file):  # the shards of one file added up when it was written
            total = saving.add_up(saves)
        return overview(total)
    counts = merge.add_up(saves, terminal)
    plan, counters, sweep = counts.plan, counts.preview(None), None
    if counts.scored and sweep_is_whole(counters):
        sweep = counters[SWEEP.name][WHOLE]
    elif counts.scored:
        terminal.warn(diagnostics.SOME_SCORES)
    whole, beta = counters[ALL.name][WHOLE], float(plan.betas[0])
    return overview(whole, sweep, beta=beta, threshold=plan.threshold, anytime=plan.anytime)
