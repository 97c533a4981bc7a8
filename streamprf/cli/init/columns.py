"""Put the truth, the model's output and the ids of a join in the draft."""

from collections import Counter
from dataclasses import replace
from typing import Any

from streamprf.cli.init import joins
from streamprf.cli.init.draft import Draft
from streamprf.cli.init.logs import Logs
from streamprf.cli.init.probabilities import find_class_columns
from streamprf.cli.init.survey import OUTPUTS, Survey, survey_log
from streamprf.decode.checks.base import RARE
from streamprf.decode.checks.marks import may_be_mark
from streamprf.decode.choose import Unsettled
from streamprf.decode.contents import Contents, share_classes
from streamprf.decode.roles import spelled
from streamprf.decode.values.column import Bad
from streamprf.decode.values.labels import LabelRules
from streamprf.text import printable


def find_columns(draft: Draft, logs: Logs) -> tuple[Survey, dict[str, str]]:
    """Puts the columns that counting needs in the draft. Also gives those that it can do without, by key."""
    ours = theirs = survey_log(draft, logs, "input")
    if draft.config().truth:
        theirs = survey_log(draft, logs, "truth")
    if theirs.rules.wanted.needs_truth:
        _require(theirs, "y_true", "" if theirs is not ours else ", or give the log of labels with --truth")
    if "y_true" in theirs.columns:
        draft.guess("columns.y_true", theirs.columns["y_true"])
    if theirs is not ours:
        _join(draft, ours, theirs)
    if not any(f"columns.{role}" in draft for role in OUTPUTS):
        _guess_output(draft, ours, theirs)
    has_score = "columns.score" in draft or "columns.probabilities" in draft
    score = "probabilities" if "probabilities" in ours.columns else "score"
    roles = ["time"] if has_score else [score, "time"]
    return ours, {f"columns.{role}": ours.columns[role] for role in roles if role in ours.columns}


def _require(survey: Survey, role: str, otherwise: str = "") -> None:
    if role in survey.columns:
        return
    names = list(dict.fromkeys(survey.log.sample.names + survey.log.sample.paths))
    free = [name for name in names if name not in survey.columns.values()]
    held = {name: Contents(survey.log.sample.column(name)) for name in free[:200]}
    likely = [
        name
        for name, each in held.items()
        if each.has_few_values or (role != "y_true" and each.has_fractions)
    ]
    if not survey.log.layout or survey.log.layout.format == "csv":
        otherwise += "; if the log has no header, name its cells in input.header"
    raise Unsettled(
        f"no column looks like {role} among: {', '.join(map(printable, names[:30])) or 'none'}; "
        f"name it with --set columns.{role}=NAME{otherwise}",
        f"columns.{role}",
        (likely or free)[:30],
    )


def _guess_output(draft: Draft, ours: Survey, theirs: Survey) -> None:
    """A logged decision, else probabilities by class, else a score."""
    columns, truths = ours.columns, theirs.truths()
    if "y_pred" in columns:
        name = columns["y_pred"]
        are_sets = theirs.lists_of("y_true") or any("|" in str(each) for each in truths)
        is_wrapped = set(map(len, ours.lists_of("y_pred"))) == {1} and not are_sets
        draft.guess("columns.y_pred", f"{name}[0]" if is_wrapped else name)
        return
    labels = _classes_in(truths, theirs.rules.truths)
    seen = list(labels)
    has_one_score = "score" in columns and "score" not in ours.ties and len(seen) <= 2
    if "probabilities" in columns:
        draft.guess("columns.probabilities", columns["probabilities"])
    elif seen and not has_one_score and (found := find_class_columns(ours.fields, seen)):
        draft.guess("columns.probabilities", list(found))
        if list(found) != list(found.values()):
            draft.guess("classes", list(found.values()), "of these columns")
    elif "score" in ours.ties:
        raise ours.ties["score"]
    elif "score" in columns:
        draft.guess("columns.score", columns["score"])
        common = [label for label in seen if labels[label] > RARE * labels.total()]
        if len(common) > 2 and "pos_label" not in draft:
            problem = f"the truth has {len(common)} classes; name the score's in pos_label"
            raise Unsettled(problem, "pos_label", common)
    else:
        _require(ours, "y_pred")
    if "columns.probabilities" in draft and len(seen) > 2 and "pos_label" not in draft:
        draft.guess("task", "multiclass")


def _classes_in(truths: list[Any], rules: LabelRules) -> Counter[str]:
    """Without the marks for a missing label. None if they are sets of labels."""
    read = map(replace(rules, task="multiclass").one, truths)
    labels = Counter(label for label in read if label and not isinstance(label, Bad))
    for mark in list(filter(may_be_mark, labels)):
        if mark != "-1" or "0" in labels:
            del labels[mark]
    return Counter() if any("|" in label or label.startswith("[") for label in labels) else labels


def _join(draft: Draft, ours: Survey, theirs: Survey) -> None:
    if "y_pred" not in ours.columns and not ours.has_batches:
        # Where the truth lies elsewhere, a column called `label` is the prediction if it uses its terms.
        labels = Contents(ours.log.sample.column("label"))
        if share_classes(labels, Contents(theirs.truths())):
            ours.columns["y_pred"] = spelled("label", ours.log.sample.names) or "label"
    if "columns.id" in draft:
        return
    own, other = _ids(ours, theirs), _ids(theirs, ours)
    if ours.has_batches and not any("[*]" in name for name in own):
        # Such an event's id is its record's, a colon and its position. Batches of one may do without.
        if any(":" in key for keys in other.values() for key in keys):
            other = {name: {key.rpartition(":")[0] for key in keys} for name, keys in other.items()}
        elif all(len(each.column) <= len(ours.log.sample.records) for each in ours.shaped.values()):
            ours.columns = {role: name.replace("[*]", "[0]") for role, name in ours.columns.items()}
            draft.warnings.append("each batch holds one event, so [0] reads it; for longer ones, write [*]")
        else:
            other = {}
    left, right = joins.shared_id(own, other)
    draft.guess("columns.id", left)
    if right != left:
        draft.guess("truth.id", right)


def _ids(survey: Survey, other: Survey) -> dict[str, set[str]]:
    """The values of each column that tells rows apart. An id may come once for each model."""
    free = [each for each in survey.fields if each.path not in survey.columns.values()]
    names = joins.id_candidates(free, other.log.sample.names, in_batches=survey.has_batches)
    models = len(Contents(survey.log.sample.column(survey.group)).counts) if survey.group else 1
    if "id" in survey.columns:  # the user's
        names = [survey.columns["id"]]
    found = {name: joins.ids_in(survey.log, survey.rules, name) for name in names}
    return {name: set(ids) for name, ids in found.items() if 2 * max(models, 1) * len(set(ids)) > len(ids)}
