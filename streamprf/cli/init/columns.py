"""Find the columns of a log, and those that join it with its truth."""

from dataclasses import dataclass, replace
from itertools import product

from streamprf.cli.init.classes import find_classes, probabilities_in
from streamprf.cli.init.shapes import LIKE_AN_ID
from streamprf.cli.init.survey import Survey, survey
from streamprf.cli.init.trials import Log, Logs, Sample
from streamprf.decode.guesses.candidates import Candidates
from streamprf.decode.guesses.judge import Judge
from streamprf.decode.guesses.values import Values
from streamprf.decode.roles import GROUP, Wanted, squeeze
from streamprf.decode.values.column import from_values
from streamprf.decode.values.labels import LabelRules
from streamprf.errors import UserError
from streamprf.text import printable, quote

_GROUPS = ("model", "model_version", "model_name", "version", "variant")
_MOST_IDS = 6
_AS_TEXT = LabelRules("multiclass")


@dataclass
class Found:
    logs: Logs
    columns: dict[str, str]  # by role; the score and the time may yet prove unreadable
    group: str | None
    notices: list[str]


def find_columns(log: Log, truth: Log | None) -> Found:
    ours = survey(log, *(() if truth else ("y_true",)), "y_pred", "score", "time")
    sample = ours.sample
    candidates = Candidates(Wanted(proposing=True), [*sample.names, *log.partitions()], ())
    group = next(iter(candidates.called(_GROUPS)), None)
    found = Found(Logs(ours.log), dict(sample.columns), group, sample.notices)
    if "probabilities" in found.columns:
        found.columns.pop("score", None)
    elif "y_pred" in found.columns and (confidences := candidates.called(("confidence",))):
        found.columns.setdefault("score", confidences[0])
    if ours.records.has_prefix:
        found.columns.setdefault("time", "@time")
    if truth:
        theirs = survey(truth, "y_true")
        labels = theirs.sample
        _require(truth.path, labels, "y_true" in labels.columns, "y_true", "")
        if ours.has_batches_of_one and not any(
            ":" in key for ids in _ids(theirs, sample).values() for key in ids
        ):
            # The labels use the record's plain id, not ID:POSITION, so read only each batch's first event.
            found.columns = {role: name.replace("[*]", "[0]") for role, name in found.columns.items()}
            ours = replace(ours, batches={})
            found.notices.append("each batch holds one event, so [0] reads it; for longer ones, write [*]")
        found.logs = _joined(ours, theirs, group)
        found.columns = labels.columns | found.columns
        found.notices += [f"in its truth, {notice}" for notice in labels.notices]
        _check_pairs(found, [name for name in candidates.called(("label",))[:1] if not ours.batches])
    elsewhere = ", or if the labels are in another log, give that with --truth"
    _require(log.path, sample, "y_true" in found.columns, "y_true", elsewhere)
    found.logs, found.columns = find_classes(found.logs, found.columns, ours.records)
    has_output = found.columns.keys() & {"y_pred", "score"} or probabilities_in(found.columns)
    _require(log.path, sample, bool(has_output), "y_pred", "")
    return found


def _require(path: str, sample: Sample, is_there: bool, role: str, otherwise: str) -> None:
    if not is_there:
        names = ", ".join(map(printable, sample.names[:30])) or "none"
        raise UserError(
            f"{path}: no column looks like {role} among: {names}; "
            f"name it in a config as columns.{role}{otherwise}"
        )


def _joined(predictions: Survey, labels: Survey, group: str | None) -> Logs:
    """By the one pair of columns whose values tell rows apart, and occur in both logs."""
    log, truth = predictions.log, labels.log
    ours, theirs = _ids(predictions, labels.sample, group), _ids(labels, predictions.sample)
    shared = {(left, right): len(ours[left] & theirs[right]) for left, right in product(ours, theirs)}
    pairs = [pair for pair, count in shared.items() if 2 * count > max(shared.values())]
    pairs = [(left, right) for left, right in pairs if squeeze(left) == squeeze(right)] or pairs
    if len(pairs) != 1:
        options = " or by ".join(" and ".join(map(quote, dict.fromkeys(pair))) for pair in pairs[:3])
        cause = f"could be joined by {options}" if pairs else "share no id in their first rows"
        raise UserError(f"{log.path} and {truth.path} {cause}; set columns.id and truth.id in a config")
    return Logs(replace(log, id=pairs[0][0]), replace(truth, id=pairs[0][1]))


def _ids(ours: Survey, other: Sample, group: str | None = None) -> dict[str, set[str]]:
    """An id may come once for each value of `group`. In a batch, it may need the element's position."""
    sample, plain = ours.sample, [path for path in ours.records.paths() if "[" not in path]
    free = [name for name in dict.fromkeys(sample.names + plain) if name not in sample.columns.values()]
    names = list(filter(LIKE_AN_ID.search, free)) or [name for name in free if name in other.names]
    names = [name for name in names if "." not in name] or names
    beside = dict(list(ours.batches.items())[:1]) | ({GROUP + group: group} if group else {})
    found = {}
    for name in (ours.batch_ids or names)[:_MOST_IDS]:
        read = ours.log.read(Wanted({"id": name} | beside, proposing=True), _AS_TEXT).values
        ids = read.get("id", [])
        if 2 * len(set(zip(ids, read.get("group", ids), strict=True))) > len(ids):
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
