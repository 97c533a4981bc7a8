"""Find the columns of a log, and those that join it with its truth."""

import re
from dataclasses import dataclass, replace
from itertools import product

from streamprf.cli.init.trials import Log, Logs, Sample
from streamprf.decode.guesses.candidates import Candidates
from streamprf.decode.guesses.judge import Judge
from streamprf.decode.guesses.values import Values
from streamprf.decode.roles import Wanted, squeeze
from streamprf.decode.values.column import from_values
from streamprf.decode.values.labels import LabelRules
from streamprf.errors import UserError
from streamprf.text import printable, quote

_GROUPS = ("model", "model_version", "model_name", "version", "variant")
_LIKE_AN_ID = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|key|identifier))$|[a-z](?:Id|ID)$")
_MOST_IDS = 6
_AS_TEXT = LabelRules("multiclass")


@dataclass
class Found:
    logs: Logs
    columns: dict[str, str]  # also a score and a time that may prove unreadable
    group: str | None
    notices: list[str]


def find_columns(path: str, truth_path: str | None) -> Found:
    log, sample = Log(path).survey(*(() if truth_path else ("y_true",)), "y_pred", "score", "time")
    candidates = Candidates(Wanted(proposing=True), sample.names, ())
    found = Found(
        Logs(log), dict(sample.columns), next(iter(candidates.called(_GROUPS)), None), sample.notices
    )
    if "y_pred" in found.columns and (confidences := candidates.called(("confidence",))):
        found.columns.setdefault("score", confidences[0])
    if truth_path:
        truth, labels = Log(truth_path).survey("y_true")
        _require(truth_path, labels, "y_true" in labels.columns, "y_true", "")
        found.logs = _joined(log, sample, truth, labels)
        found.columns = labels.columns | found.columns
        found.notices += labels.notices
        _check_pairs(found, candidates.called(("label",))[:1])
    elsewhere = ", or if the labels are in another log, give that with --truth"
    _require(path, sample, "y_true" in found.columns, "y_true", elsewhere)
    _require(path, sample, bool(found.columns.keys() & {"y_pred", "score"}), "y_pred", "")
    return found


def _require(path: str, sample: Sample, is_there: bool, role: str, otherwise: str) -> None:
    if not is_there:
        names = ", ".join(map(printable, sample.names[:30])) or "none"
        raise UserError(
            f"{path}: no column looks like {role} among: {names}; "
            f"name it in a config as columns.{role}{otherwise}"
        )


def _joined(log: Log, sample: Sample, truth: Log, labels: Sample) -> Logs:
    """By the one pair of columns whose values tell rows apart, and occur in both logs."""
    ours, theirs = _ids(log, sample, labels), _ids(truth, labels, sample)
    shared = {(left, right): len(ours[left] & theirs[right]) for left, right in product(ours, theirs)}
    pairs = [pair for pair, count in shared.items() if 2 * count > max(shared.values())]
    pairs = [(left, right) for left, right in pairs if squeeze(left) == squeeze(right)] or pairs
    if len(pairs) != 1:
        options = " or by ".join(" and ".join(map(quote, dict.fromkeys(pair))) for pair in pairs[:3])
        cause = f"could be joined by {options}" if pairs else "share no id in their first rows"
        raise UserError(f"{log.path} and {truth.path} {cause}; set columns.id and truth.id in a config")
    return Logs(replace(log, id=pairs[0][0]), replace(truth, id=pairs[0][1]))


def _ids(log: Log, sample: Sample, other: Sample) -> dict[str, set[str]]:
    free = [name for name in sample.names if name not in sample.columns.values()]
    names = list(filter(_LIKE_AN_ID.search, free)) or [name for name in free if name in other.names]
    found = {}
    for name in names[:_MOST_IDS]:
        wanted = Wanted({"id": name}, proposing=True)
        ids = log.read(wanted, _AS_TEXT).values.get("id", [])
        if 2 * len(set(ids)) > len(ids):
            found[name] = set(ids)
    return found


def _check_pairs(found: Found, labels: list[str]) -> None:
    """The reader sees one log at a time, so the truth and the predictions first meet here.

    Where the truth lies elsewhere, a column called `label` is the prediction if it uses the truth's terms.
    """
    truth, logged = found.columns["y_true"], found.columns.get("y_pred")
    for name in [logged] if logged else labels:
        pairs = found.logs.read({"y_true": truth, "y_pred": name}, _AS_TEXT)
        columns = {"y_true": f"{truth} of the truth" if name == truth else truth, "y_pred": name}
        if pairs.size:
            sample = {name: Values(from_values(pairs.values[role])) for role, name in columns.items()}
            judge = Judge(Wanted(), sample, (), (), ())
            if logged and (objection := judge.objection(columns)) and objection.certain:
                raise UserError(f"{objection.fact}; {objection.mend}")
            if judge.agree(columns):
                found.columns["y_pred"] = name
