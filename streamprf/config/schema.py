"""Every key of the config, with its type and default. docs/keys.md says what each means.

Saved monitors hold these keys and their values, so a key keeps its name and its default for ever.
"""

from typing import Literal

from msgspec import Struct, field, structs

from streamprf.aggregates.plan import Limits
from streamprf.config import values as v


class Section(Struct, frozen=True, omit_defaults=True):
    pass


class Input(Section, frozen=True):
    paths: list[v.Log] = field(default_factory=list)
    format: Literal["auto", "jsonl", "csv", "parquet", "logfmt"] = "auto"
    follow: bool = False
    on_error: Literal["skip", "fail"] = "skip"
    rejects: v.File | None = None
    timezone: v.Zone = "UTC"
    time_format: v.TimeFormat | None = None
    missing: v.Distinct[v.Label] | None = None
    label_separator: v.Separator = "|"
    escape: v.Escape | None = None
    max_rejected: v.Share | None = None
    where: v.Where | None = None
    header: list[str] | None = None
    delimiter: v.Delimiter | None = None
    kafka: dict[str, v.Secret] = field(default_factory=dict)


class Columns(Section, frozen=True):
    y_true: str | None = None
    y_pred: str | None = None
    score: str | None = None
    time: str | None = None
    weight: str | None = None
    id: v.NameOrNames | None = None
    probabilities: v.NameOrNames | None = None


class Truth(Section, frozen=True):
    paths: list[v.Log] = field(default_factory=list)
    id: v.NameOrNames | None = None
    time: str | None = None
    wait: v.Duration | None = None
    default: v.LabelOrLabels | None = None
    duplicates: Literal["first", "last"] = "first"
    for_each: v.Distinct[str] | None = None
    escape: v.Escape | None = None
    where: v.Where | None = None
    header: list[str] | None = None
    delimiter: v.Delimiter | None = None


class Relabel(Section, frozen=True):
    y_true: v.NewLabels | None = None
    y_pred: v.NewLabels | None = None


class Challenger(Section, frozen=True):
    y_pred: str | None = None
    score: str | None = None
    threshold: float | None = None
    anytime: bool = True


class Alert(Section, frozen=True):
    metric: v.Metric | None = None
    below: float | None = None
    above: float | None = None
    window: v.WindowName | None = None
    min_events: v.CountOrZero = 1
    confidence: v.Level | None = None
    name: str | None = None
    patience: int = field(default=1, name="for")
    clear_at: float | None = None
    group: dict[str, v.GroupValue] | None = None
    label: v.Label | None = field(default=None, name="class")
    false_alarm_every: v.Budget | None = None
    drop: v.Drop | None = None
    each_class: bool = False
    silent_for: v.Duration | None = None
    feed: Literal["predictions", "truth"] = "predictions"


class SinkKeys(Section, frozen=True):
    """The registry of sinks, in the order of delivery. `streamprf/sinks/KEY.py` opens each key that is set.

    A copy of a monitor, a pickle and a saved monitor hold none of these keys.
    """

    outputs: list[v.Output] | None = None
    notify: list[v.Notify] | None = None
    prometheus: v.Address | None = None


class Settings(SinkKeys, frozen=True):
    input: Input = Input()
    columns: Columns = Columns()
    truth: Truth | None = None
    challenger: Challenger | None = None
    relabel: Relabel = Relabel()
    limits: Limits = Limits()
    task: Literal["binary", "multiclass", "multilabel"] = "binary"
    pos_label: v.Label | None = None
    score_of: Literal["positive", "negative", "predicted"] = "positive"
    threshold: v.Threshold | None = None
    thresholds: v.Grid | None = None
    labels: v.Distinct[v.Label] | None = None
    classes: v.Distinct[v.Label] | None = None
    ignore_case: bool = False
    average: Literal["macro", "micro", "weighted", "samples"] = "macro"
    betas: v.Distinct[v.Beta] | None = None
    metrics: v.Distinct[v.Metric] | None = None
    audit: bool | None = None
    zero_division: v.ZeroDivision | None = None
    windows: v.Distinct[v.Window] | None = None
    group_by: v.Distinct[str] | None = None
    every: v.Every | None = None
    calendar_timezone: v.Zone | None = None
    lateness: v.DurationOrZero | None = None
    state: v.File | None = None
    shard: str | None = None
    name: str | None = None
    alerts: list[Alert] = field(default_factory=list)


KEYS = Settings.__struct_encode_fields__
SINK_KEYS = SinkKeys.__struct_encode_fields__
SECTIONS = {
    key.encode_name: kind.__struct_encode_fields__
    for key in structs.fields(Settings)
    if isinstance(kind := v.without_none(key.type), type) and issubclass(kind, Struct)
}
# No message cites what these keys hold, and nothing saves it.
SECRET = (
    "notify",
    "input.kafka",
    *(key.name for key in structs.fields(SinkKeys) if v.without_none(key.type) == v.Secret),
)
# Keys about reading logs, which a `Monitor` has no use for. It does reject events, as a run rejects rows.
READING = (
    *(f"input.{key}" for key in SECTIONS["input"] if key != "max_rejected"),
    "columns",
    "classes",
    "challenger.y_pred",
    "challenger.score",
    *(f"truth.{key}" for key in ("paths", "id", "escape", "where", "header", "delimiter")),
)
