"""Which source reads which of the user's paths."""

from collections.abc import Sequence

from streamprf.sources.base import Setup, Source
from streamprf.sources.files.patterns import Pattern
from streamprf.sources.files.source import FileSource
from streamprf.sources.pipe import PipeSource

SCHEMES = ("kafka", "s3", "gs", "abfs")


def open_sources(patterns: Sequence[Pattern], setup: Setup) -> list[Source]:
    """The file source is opened even without a path, so that it keeps the positions that a state holds."""
    local = [each for each in patterns if each.scheme is None]
    pipes = dict.fromkeys("-" if each.path == "/dev/stdin" else each.path for each in local if each.is_pipe)
    files = FileSource([each for each in local if not each.is_pipe], setup)
    return [files, *(PipeSource(path, setup.rules) for path in pipes)]
