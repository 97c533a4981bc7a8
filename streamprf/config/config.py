"""A run's whole config: the file, then `--set` and the flags on top of it. docs/config.md lists the keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from typing import Any

from streamprf.config import nodes
from streamprf.config.nodes import Setting
from streamprf.config.planning import label, read_plan
from streamprf.decode.roles import GROUP, Wanted
from streamprf.decode.rules import Rules
from streamprf.decode.values.dates import parse_zone
from streamprf.decode.values.labels import LabelRules
from streamprf.decode.values.times import TimeRules
from streamprf.errors import ConfigError
from streamprf.monitor.lines import SWEEP_KEYS
from streamprf.monitor.plan import Limits, Plan
from streamprf.sources.files.patterns import Pattern
from streamprf.timing import format_duration

SECTIONS = {
    "input": ("paths", "format", "follow", "on_error", "rejects", "timezone", "time_format"),
    "columns": ("y_true", "y_pred", "score", "time", "weight", "id"),
    "truth": ("paths", "id", "time", "wait"),
    "limits": Limits.__struct_fields__,
}
KEYS = (
    *SECTIONS,
    *("task", "pos_label", "threshold", "thresholds", "labels", "ignore_case"),
    *("average", "betas", "zero_division", "windows", "group_by", "every", "lateness"),
    *("outputs", "state", "shard", "alerts", "prometheus"),
)
_FORMATS = ("auto", "jsonl", "csv", "parquet", "logfmt")

Override = tuple[Sequence[str], Setting]


@dataclass(frozen=True)
class Side:
    """Some logs, and how to read them."""

    patterns: list[Pattern]
    rules: Rules


@dataclass(frozen=True)
class Config:
    file: str | None
    plan: Plan
    limits: Limits
    predictions: Side
    truth: Side | None
    wait: int | None
    follow: bool
    fail_on_error: bool
    rejects: str | None
    outputs: list[str]
    state: str | None
    shard: str | None
    prometheus: tuple[str, int] | None
    counting: dict[str, Any]  # the settings that change what a count means; part of the state's format

    @property
    def sides(self) -> list[Side]:
        return [self.predictions] if self.truth is None else [self.truth, self.predictions]

    @property
    def timekeeper(self) -> Side:
        """The side whose rows give the events their times."""
        return self.truth if self.truth and "time" in self.truth.rules.wanted else self.predictions


def from_flag(flag: str, key: str, node: Any) -> Override:
    return key.split("."), Setting.from_flag(flag, node)


def from_assignment(text: str) -> Override:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise ConfigError(f"--set {text}: give KEY=VALUE, as in --set columns.y_true=label")
    return from_flag(f"--set {text}", key, nodes.typed(value, f"--set {text}"))


def load(file: str | None, overrides: Sequence[Override] = ()) -> Config:
    root = Setting.from_file(file) if file else Setting.from_flag("the command line", None)
    dotted = [f"{section}.{key}" for section, keys in SECTIONS.items() for key in keys]
    top = replace(root, overrides=list(overrides)).section(KEYS, dotted)
    source, columns, truth, limited = (top[name].section(keys) for name, keys in SECTIONS.items())
    named = {role: setting.text() for role, setting in columns.items() if setting.is_set}
    plan = read_plan(top, may_have_scores="score" in named or "y_pred" not in named)
    if plan.task != "binary" and "score" in named:
        columns["score"].fail(f"scores are for task: binary, not {plan.task}; leave it out")
    limits = Limits(**{key: setting.count() for key, setting in limited.items() if setting.is_set})
    rules = _rules(top, source, plan, limits)
    joined = {key: setting.text() for key in ("id", "time") if (setting := truth[key]).is_set}
    wait = truth["wait"].get(Setting.duration)
    predictions = Side(
        _patterns(source["paths"]), replace(rules, wanted=_for_predictions(named, plan, joined, wait))
    )
    labels = Side(_patterns(truth["paths"]), replace(rules, wanted=_for_truth(named, joined), format="auto"))
    config = Config(
        file=file,
        plan=plan,
        limits=limits,
        predictions=predictions,
        truth=labels if plan.joined else None,
        wait=wait,
        follow=bool(source["follow"].get(Setting.flag)),
        fail_on_error=source["on_error"].get(lambda it: it.choice(("skip", "fail"))) == "fail",
        rejects=source["rejects"].get(_file),
        outputs=list(map(_output, top["outputs"].items())) if top["outputs"].is_set else ["-"],
        state=top["state"].get(_file),
        shard=top["shard"].get(Setting.text),
        prometheus=top["prometheus"].get(_address),
        counting=_counting(plan, rules, named, joined, wait),
    )
    if plan.joined and not labels.patterns:
        top["truth"].fail("it needs paths: the logs that hold the labels")
    if plan.joined and "time" not in joined and not top["lateness"].is_set:
        _check_for_slow_labels(config, top["truth"])
    return config


def _rules(top: dict[str, Setting], source: dict[str, Setting], plan: Plan, limits: Limits) -> Rules:
    """What the predictions and the truth have in common; each side adds the columns that it wants."""
    zone = source["timezone"].get(lambda it: it.checked(lambda: parse_zone(it.text()))) or UTC
    ignore_case = bool(top["ignore_case"].get(Setting.flag))
    return Rules(
        wanted=Wanted(),
        labels=LabelRules(plan.task, top["pos_label"].get(label), plan.labels, ignore_case),
        times=TimeRules(zone, source["time_format"].get(_time_format)),
        format=source["format"].get(lambda it: it.choice(_FORMATS)) or "auto",
        threshold=plan.threshold,
        bounded_scores=plan.thresholds is None,
        line_bytes=limits.line_bytes,
    )


def _check_for_slow_labels(config: Config, truth: Setting) -> None:
    has_time_window = any(window.kind == "time" for window in config.plan.windows)
    if has_time_window and (config.follow or config.state):
        truth.fail(
            "slow labels would miss the time windows unseen; set truth.time to count each pair when "
            "it was labelled, or lateness to hold snapshots back"
        )


def _patterns(setting: Setting) -> list[Pattern]:
    return [Pattern(each.text(), each.folder) for each in setting.items()]


def _output(setting: Setting) -> str:
    if setting.text().lower().endswith((".gz", ".zst", ".tsv", ".parquet", ".xlsx")):
        setting.fail(f"{setting.text()} names a format that is not written; give a .jsonl or .csv file")
    return setting.path()


def _file(setting: Setting) -> str:
    if setting.text() == "-":
        setting.fail("it must be a file; give a path")
    return setting.path()


def _time_format(setting: Setting) -> str:
    codes = re.findall("%.?", setting.text().replace("%%", ""))
    for code in codes:
        if code[1:] not in list("aAwdbBmyYHIpMSfzZjUWcxXGuV") or codes.count(code) > 1:
            setting.fail(
                f"{code} is repeated, or unknown to strptime; write a format such as '%d/%m/%Y %H:%M:%S'"
            )
    if not re.search("%[yYGcx]", setting.text()):
        setting.fail("it needs strptime's codes, a year among them, as in '%d/%m/%Y %H:%M:%S'")
    return setting.text()


def _address(setting: Setting) -> tuple[str, int]:
    host, _, port = setting.text().rpartition(":")
    if not (port.isascii() and port.isdigit() and 0 < int(port[:6]) < 65536):
        setting.fail("give a port such as 9464, or host:port")
    return host.strip("[]") or "127.0.0.1", int(port)


def _for_predictions(named: dict[str, str], plan: Plan, joined: dict[str, str], wait: int | None) -> Wanted:
    roles = ["id" if plan.joined else "y_true", "y_pred"]
    roles += ["score"] if plan.task == "binary" else []
    roles += ["time"] if wait or (plan.needs_time and "time" not in joined) else []
    ours = {role: name for role, name in named.items() if role != ("y_true" if plan.joined else "id")}
    groups = {GROUP + name: name for name in plan.group_by}
    # Without a join, an id is only checked for: a name that no row has is a mistake all the same.
    unused = {"unused id": named["id"]} if "id" in named and not plan.joined else {}
    sought = tuple(role for role in roles if role not in ours)
    needs_score = any(rule.metric in SWEEP_KEYS for rule in plan.alerts)
    return Wanted(ours | groups | unused, sought, needs_score, {"unused id": "columns.id"})


def _for_truth(named: dict[str, str], joined: dict[str, str]) -> Wanted:
    ours = {role: named[role] for role in ("y_true", "id") if role in named} | joined
    sought = tuple(role for role in ("y_true", "id") if role not in ours)
    return Wanted(ours, sought, keys={"id": "truth.id", "time": "truth.time"})


def _counting(
    plan: Plan, rules: Rules, named: dict[str, str], joined: dict[str, str], wait: int | None
) -> dict[str, Any]:
    return {
        **{f"columns.{role}": named.get(role) for role in SECTIONS["columns"]},
        "task": plan.task,
        "pos_label": rules.labels.pos_label and rules.labels.pos_label.casefold(),
        # In a multilabel task their order names the positions of a vector.
        "labels": plan.labels and (list if plan.task == "multilabel" else sorted)(plan.labels),
        "ignore_case": rules.labels.ignore_case,
        "threshold": plan.threshold,
        "thresholds": list(plan.thresholds) if plan.thresholds else None,
        "windows": sorted(window.name for window in plan.windows),
        "group_by": list(plan.group_by),
        "every": plan.every_events or (plan.every_time and format_duration(plan.every_time)),
        "lateness": format_duration(plan.lateness),
        "input.timezone": str(rules.times.zone),
        "input.time_format": rules.times.format,
        "truth": plan.joined,
        "truth.id": joined.get("id"),
        "truth.time": joined.get("time"),
        "truth.wait": wait and format_duration(wait),
    }
