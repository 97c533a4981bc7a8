"""The rules under `alerts`, checked against the plan."""

from msgspec import UNSET

from streamprf.aggregates.plan import Plan
from streamprf.alerts.builtin import DOUBT
from streamprf.alerts.sequential import TRIALS
from streamprf.config.nodes import Setting
from streamprf.config.schema import Alert, Settings
from streamprf.measures import comparison
from streamprf.measures.table import FBETA, INTERVAL_METRICS, MEASURES, Measure
from streamprf.state.format import SavedRule, SavedSilence
from streamprf.text import quote, suggest
from streamprf.timing import parse_duration

_FALSE_ALARM_EVERY = 1_000_000


def make_rules(
    settings: Settings, top: Setting, plan: Plan, may_have_scores: bool
) -> list[SavedRule | SavedSilence]:
    rules: dict[str, SavedRule | SavedSilence] = {}
    for alert, place in zip(settings.alerts, top.items(), strict=True):
        rule = (
            _silence(alert, place)
            if alert.silent_for
            else _Rule(alert, place, plan, settings).checked(may_have_scores)
        )
        if rule.name == DOUBT:
            place.fail(f"{DOUBT} is the name of a built-in alert; give this rule another")
        if rules.setdefault(rule.name, rule) is not rule:
            place.fail(f"two rules are called {quote(rule.name)}; give each its own name")
    return list(rules.values())


def _silence(alert: Alert, place: Setting) -> SavedSilence:
    for key, setting in place.section(Alert.__struct_encode_fields__).items():
        if setting.is_set and key not in ("name", "silent_for", "feed"):
            setting.fail("a rule with silent_for watches a whole feed, and no score; leave it out")
    return SavedSilence(alert.name or f"silent_{alert.feed}", parse_duration(alert.silent_for), alert.feed)


class _Rule:
    def __init__(self, alert: Alert, place: Setting, plan: Plan, settings: Settings) -> None:
        self.alert, self.place, self.plan, self.settings = alert, place, plan, settings
        self.keys = place.section(Alert.__struct_encode_fields__)
        self.metric = alert.metric or place.fail("it needs a metric, or silent_for to watch a feed")
        self.is_sequential = alert.drop is not None or alert.false_alarm_every is not None
        self.of_class = alert.label is not None or alert.each_class
        if self.keys["feed"].is_set:
            self.keys["feed"].fail("it is for a rule with silent_for; leave it out")

    def checked(self, may_have_scores: bool) -> SavedRule:
        alert, window, label, group = self.alert, self._window(), self._label(), self._group()
        if self.is_sequential:
            self._check_sequential()
        measure = self._measure(window, may_have_scores)
        if not self.is_sequential:
            self._check_bound(measure)
        parts = [
            self.metric,
            window,
            *filter(None, [label, "each_class" if alert.each_class else None]),
            *(value or "" for _, value in group),
        ]
        return SavedRule(
            name=alert.name or "_".join(parts),
            metric=self.metric,
            window=window,
            below=alert.below,
            min_events=alert.min_events,
            confidence=alert.confidence,
            above=UNSET if alert.above is None else alert.above,
            patience=alert.patience,
            clear_at=alert.clear_at,
            group=group,
            label=label,
            false_alarm_every=alert.false_alarm_every or _FALSE_ALARM_EVERY if self.is_sequential else None,
            drop=alert.drop,
            each_class=alert.each_class,
        )

    def _window(self) -> str:
        names = [each.name for each in self.plan.windows]
        if not self.alert.window and len(names) > 1 and not self.is_sequential:
            self.place.fail(f"a rule needs a window; choose from {', '.join(names)}")
        if (window := self.alert.window or names[0]) not in names:
            mend = f"add it to windows, or {suggest(window, names)}"
            self.keys["window"].fail(f"{quote(window)} is not among the windows; {mend}")
        return window

    def _label(self) -> str | None:
        """The class, as events spell it."""
        plan, label = self.plan, self.alert.label
        if self.of_class and plan.task == "binary":
            key = "each_class" if label is None else "class"
            self.keys[key].fail("a binary task's scores are those of pos_label; leave it out")
        if label is None:
            return None
        if self.alert.each_class:
            self.keys["each_class"].fail("the rule names one class; leave out either")
        folded = str.casefold if self.settings.ignore_case else str
        named = {folded(each): each for each in plan.labels or ()}
        if named and folded(label) not in named:
            self.keys["class"].fail(
                f"{quote(label)} is not among the labels; {suggest(label, named.values())}"
            )
        return named.get(folded(label), folded(label))

    def _group(self) -> tuple[tuple[str, str | None], ...]:
        group_by, wanted = self.plan.group_by, self.alert.group or {}
        for column in wanted.keys() - set(group_by):
            mend = suggest(column, group_by) if group_by else "add it there"
            self.keys["group"].fail(f"{quote(column)} is not in group_by; {mend}")
        return tuple((column, wanted[column]) for column in group_by if column in wanted)

    def _measure(self, window: str, may_have_scores: bool) -> Measure:
        plan, metric, of_class = self.plan, self.metric, self.of_class
        reported = plan.by_key(
            each
            for each in plan.measures_of(next(each for each in plan.windows if each.name == window))
            if (each.scope == "class" if of_class else may_have_scores or each.scope != "sweep")
        )
        of_challenger = comparison.added_to(reported)
        if plan.paired:
            reported |= of_challenger
        elif metric in of_challenger:
            self.keys["metric"].fail(f"{metric} needs a second model; set challenger")
        if metric not in reported:
            can_be_added = any(
                each.name == metric and plan.task in each.tasks and (each.scope == "class" or not of_class)
                for each in MEASURES
                if each is not FBETA
            )
            mend = "add it to metrics" if can_be_added else f"choose from {', '.join(reported)}"
            whose = "a class" if of_class else f"window {window}"
            self.keys["metric"].fail(f"{quote(metric)} is not reported for {whose}; {mend}")
        return reported[metric]

    def _check_bound(self, measure: Measure) -> None:
        alert, keys = self.alert, self.keys
        if alert.below is not None and alert.above is not None:
            self.place.fail("it has both below and above; write a rule for each, with a name of its own")
        key, bound = ("below", alert.below) if alert.above is None else ("above", alert.above)
        if bound is None:
            self.place.fail("it needs below or above; give a value, or drop for a fall from its own level")
        low, high = measure.range
        for name, value in (key, bound), ("clear_at", alert.clear_at):
            if value is not None and not low <= value <= high:
                keys[name].fail(
                    f"{keys[name].text()} is out of range; give a number from {low:g} to {high:g}"
                )
        if alert.clear_at is not None and (
            alert.clear_at < bound if key == "below" else alert.clear_at > bound
        ):
            keys["clear_at"].fail(
                f"the rule would still fire there; give a value that is not {key} {bound:g}"
            )
        if alert.patience > 1 and not self.plan.is_periodic:
            keys["for"].fail("it counts snapshots in a row; set every")
        of_two_classes = self.plan.task == "binary" or self.of_class
        own_key = self.metric.removeprefix(comparison.challenger_key(""))
        has_interval = own_key in INTERVAL_METRICS or comparison.is_gain(self.metric)
        if alert.confidence and not (of_two_classes and has_interval):
            having = ", ".join(INTERVAL_METRICS)
            keys["confidence"].fail(
                f"only a binary task's {having} have intervals, and a class's; leave it out"
            )

    def _check_sequential(self) -> None:
        alert, keys, plan = self.alert, self.keys, self.plan
        for key in "above", "min_events", "confidence", "for", "clear_at":
            if keys[key].is_set:
                keys[key].fail("a sequential rule weighs the evidence for a fall itself; leave it out")
        if (alert.below is None) == (alert.drop is None):
            self.place.fail("give either below, for a floor, or drop, for a fall from the score's own level")
        if alert.below is not None and not 0 < alert.below <= 1:
            keys["below"].fail(f"{keys['below'].text()} is out of range; give a number above 0, up to 1")
        if self.metric not in TRIALS:
            keys["metric"].fail(f"a sequential rule needs a share of events; choose from {', '.join(TRIALS)}")
        is_accuracy = self.metric == "accuracy" or (
            (plan.task, plan.average, plan.labels) == ("multiclass", "micro", None)
            and self.metric != "specificity"
        )
        if plan.task != "binary" and not self.of_class and not is_accuracy:
            keys["metric"].fail(
                "an average over classes is no share of events; name a class, set each_class, or use accuracy"
            )
        if not plan.is_periodic:
            self.place.fail(
                "a sequential rule judges each snapshot's new events; set every, as in every: 100"
            )
        if self.settings.columns.weight:
            self.place.fail(
                "a sequential rule counts events, not weights; leave out columns.weight, or use below"
            )
