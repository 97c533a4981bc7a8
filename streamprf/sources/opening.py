"""Which source reads which of the user's paths."""

from collections.abc import Sequence

from streamprf.sources.base import Setup, Source
from streamprf.sources.files.patterns import STORES, Pattern
from streamprf.sources.files.source import open_files
from streamprf.sources.pipe import PipeSource


def open_sources(patterns: Sequence[Pattern], setup: Setup) -> list[Source]:
    """The file source is opened even without a path, so that it keeps the positions that a state holds."""
    local = [each for each in patterns if each.scheme is None]
    pipes = dict.fromkeys("-" if each.path == "/dev/stdin" else each.path for each in local if each.is_pipe)
    sources = [open_files([each for each in local if not each.is_pipe], setup)]
    if urls := [each.text for each in patterns if each.scheme in STORES]:
        from streamprf.sources.objects.source import ObjectSource  # Arrow's clients take a while to load

        sources.append(ObjectSource(urls, setup))
    if urls := [each.text for each in patterns if each.scheme == "kafka"]:
        from streamprf.sources.kafka.source import KafkaSource  # it needs an extra

        sources.append(KafkaSource(urls, setup))
    return [*sources, *(PipeSource(path, setup.rules) for path in pipes)]
