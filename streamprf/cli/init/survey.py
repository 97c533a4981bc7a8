"""Find how one log is written, and which of its columns seem to fill each role."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from streamprf.cli.init import selection
from streamprf.cli.init.batches import find_batches
from streamprf.cli.init.draft import Draft
from streamprf.cli.init.fields import Field, called, fields_of
from streamprf.cli.init.logs import Log, Logs
from streamprf.cli.init.probabilities import find_probabilities
from streamprf.config.reading import Side
from streamprf.decode.choose import Unsettled, choose
from streamprf.decode.roles import Wanted, fold, spelled
from streamprf.decode.rules import Rules
from streamprf.errors import UserError
from streamprf.text import quote

_GROUPS = ("model", "model_version", "model_name", "version", "variant")
OUTPUTS = ("y_pred", "score", "probabilities")


@dataclass
class Survey:
    """One log's rows, and the columns that seem to fill its roles."""

    log: Log
    rules: Rules
    fields: list[Field]
    shaped: dict[str, Field]  # by role: the elements of a batch, and probabilities by class
    columns: dict[str, str] = field(default_factory=dict)
    ties: dict[str, Unsettled] = field(default_factory=dict)  # of roles that have only a first candidate

    @property
    def has_batches(self) -> bool:
        return any("[*]" in name for name in self.columns.values())

    @property
    def group(self) -> str | None:
        return next(
            (name for known in _GROUPS for name in self.log.sample.names if fold(name) == known), None
        )

    def truths(self) -> list[object]:
        if "y_true" in self.shaped:
            return self.shaped["y_true"].values
        return self.log.sample.column(self.columns["y_true"]) if "y_true" in self.columns else []

    def lists_of(self, role: str) -> list[list[Any]]:
        """None unless the role's column holds lists."""
        return next(
            (each.lists for each in self.fields if each.path == self.columns.get(role) and each.is_list), []
        )


def survey_log(draft: Draft, logs: Logs, section: str) -> Survey:
    def side() -> Side:
        config = draft.config()
        return config.truth if section == "truth" and config.truth else config.predictions

    wanted = side().rules.wanted
    roles = [role for role in ("y_true", "y_pred", "score") if role in wanted]
    _check_for_frame(logs.of(side()))
    if not side().rules.header and not wanted.recognises(logs.of(side()).sample.names):
        _guess_header(draft, section, logs, side(), roles)
    whole = logs.of(side())
    fields = fields_of(whole.sample.records)
    if where := selection.find_where(fields, _telling(fields, wanted, roles), len(whole.prose)):
        draft.guess(f"{section}.where", where, "other lines are ignored")
    log = whole.selected(side().rules.where)
    kept = fields_of(log.sample.records) if side().rules.where else fields
    left_out = {each.path for each in called(fields, "y_pred", "score")} - {each.path for each in kept}
    if left_out and where and section == "input":
        draft.warnings.append(
            f"input.where leaves out records with {' or '.join(map(quote, sorted(left_out)))}; "
            "if those are predictions too, they need a config of their own"
        )
    survey = Survey(log, side().rules, kept, _shaped(kept, roles))
    _choose(draft, survey, wanted)
    return survey


def _check_for_frame(log: Log) -> None:
    """By default pandas writes one object, whose row numbers would pass for labels or a path."""
    if len(log.records) != 1:
        return
    objects = [log.records[0], *(each for each in log.records[0].values() if isinstance(each, dict))]
    if any(len(each) > 1 and all(str(key).isdigit() for key in each) for each in objects):
        raise UserError(
            'the log seems to hold a whole data frame as one object; write it with orient="records"'
        )


def _guess_header(draft: Draft, section: str, logs: Logs, side: Side, roles: list[str]) -> None:
    layout = logs.of(side).layout
    if layout and layout.format != "csv" and logs.of(side).records:
        return
    lines = logs.of(replace(side, rules=replace(side.rules, format="jsonl", delimiter=None))).prose
    if found := selection.find_header(lines, roles):
        draft.guess(f"{section}.header", found[0], "the log names no columns: check their order")
        draft.guess(f"{section}.delimiter", found[1])
        draft.warnings.append(
            f"it has no header, so its cells are taken for {', '.join(found[0])}; check that"
        )


def _shaped(fields: list[Field], roles: list[str]) -> dict[str, Field]:
    shaped = find_batches(fields, roles)
    if not shaped and "y_pred" in roles and (probabilities := find_probabilities(fields)):
        return {"probabilities": probabilities}
    return shaped


def _telling(fields: list[Field], wanted: Wanted, roles: list[str]) -> list[Field]:
    """What only the log's rows have: a model's output, or in a log of labels a truth."""
    leads = ("y_true",) if roles == ["y_true"] and "id" in wanted else OUTPUTS
    names = {role: each.path for role, each in _shaped(fields, roles).items()} | wanted.named
    paths = [names[role] for role in leads if role in names]
    paths += [re.sub(r"\[\*\](\[0\])?$", "", path) for path in paths]
    found = [each for each in fields if each.path in paths] or called(fields, *leads)
    return [each for each in found if each.is_list == found[0].is_list]


def _choose(draft: Draft, survey: Survey, wanted: Wanted) -> None:
    """The chooser gives what the user and the shapes have left open, and a score and a time if it can."""
    wanted = wanted.naming({role: each.path for role, each in survey.shaped.items()} | wanted.named)
    sought = dict.fromkeys([*wanted.sought, "time"]).keys() - {"id", *wanted.named}
    if "probabilities" in wanted:
        sought -= {"score"}
    if any("[*]" in wanted.named.get(role, "") for role in OUTPUTS):
        sought -= set(OUTPUTS)
    wanted = replace(wanted, sought=tuple(sorted(sought)), needs_score=True, needs_time=True)
    while True:
        try:
            choice = choose(wanted, survey.log.sample)
            break
        except Unsettled as tie:
            if tie.role not in ("score", "time"):
                raise
            survey.ties[tie.role], wanted = tie, wanted.naming({tie.role: tie.candidates[0]})
    if choice.columns.get("time") in survey.log.folders:
        del choice.columns["time"]
    spare = {"time": "@time", "score": "confidence"} if "y_pred" in choice.columns else {"time": "@time"}
    found = {role: spelled(name, survey.log.sample.names) for role, name in spare.items()}
    survey.columns = choice.columns | {
        role: name for role, name in found.items() if name and role not in choice.columns
    }
    draft.warnings += choice.notices if "probabilities" not in wanted else []
