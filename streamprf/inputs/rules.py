"""How to read one kind of log. Plain data, so that it can travel to a worker."""

from dataclasses import dataclass, field

from streamprf.inputs.names import Wanted
from streamprf.inputs.values.labels import LabelRules
from streamprf.inputs.values.times import TimeRules


@dataclass(frozen=True)
class Rules:
    wanted: Wanted
    labels: LabelRules = field(default_factory=LabelRules)
    times: TimeRules = field(default_factory=TimeRules)
    format: str = "auto"
    threshold: float = 0.5
    bounded_scores: bool = True
    line_bytes: int = 1 << 24
