"""Which source reads which of the user's paths."""

from collections.abc import Sequence

from streamprf.sources.base import Setup, Source
from streamprf.sources.files.patterns import Pattern
from streamprf.sources.files.source import FileSource
from streamprf.sources.pipe import PipeSource


def open_sources(patterns: Sequence[Pattern], setup: Setup) -> list[Source]:
    """The file source is opened even without a path, so that it keeps the positions that a state holds."""
    pipes = dict.fromkeys(
        "-" if each.path == "/dev/stdin" else each.path for each in patterns if each.is_pipe
    )
    files = FileSource([each for each in patterns if not each.is_pipe], setup)
    return [files, *(PipeSource(path, setup.rules) for path in pipes)]
