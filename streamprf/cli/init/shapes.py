"""Find the columns that hold more than one value: batches of events, and probabilities by class."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from streamprf.cli.init.records import Records, Tensor
from streamprf.decode.guesses.judge import are_batches
from streamprf.decode.guesses.values import Values
from streamprf.decode.roles import COMMON_NAMES, USUAL_NAMES, squeeze
from streamprf.decode.values.column import from_values
from streamprf.decode.values.labels import LabelRules

LIKE_AN_ID = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|key|identifier)s?)$|[a-z](?:Id|ID)s?$")
_MORE_NAMES = {"score": ("probabilities", "predict_proba", "class_probabilities", "softmax", "confidence")}
_TOLERANCE = 0.03  # of a sum of rounded probabilities


@dataclass(frozen=True)
class Field:
    path: str
    name: str  # its last key, or a tensor's own name
    values: list[Any]  # of the records that have it

    @property
    def is_list(self) -> bool:
        return _mostly([isinstance(value, list) for value in self.values])

    @property
    def lists(self) -> list[list[Any]]:
        return [value for value in self.values if isinstance(value, list)]

    def each(self) -> "Field":
        """Its elements. A tensor of shape (N, 1) holds plain values."""
        path = self.path if "[*]" in self.path else f"{self.path}[*]"
        values = [value for some in self.lists for value in some if value is not None]
        if values and all(isinstance(value, list) and len(value) == 1 for value in values):
            return Field(f"{path}[0]", self.name, [value[0] for value in values])
        return Field(path, self.name, values)

    def is_called(self, role: str) -> bool:
        known = (*USUAL_NAMES[role], *COMMON_NAMES[role], *_MORE_NAMES.get(role, ()))
        name = squeeze(self.name).rstrip("0123456789") if self.path.endswith("]") else squeeze(self.name)
        return not {name, name.removesuffix("s")}.isdisjoint(map(squeeze, known))


def fields_of(records: Records) -> list[Field]:
    found = []
    for path in records.paths():
        own = records.values(f"{path}.name")[:1] if path.endswith("]") else ()
        if values := records.values(path):
            found.append(Field(path, str(own[0]) if own else path.rpartition(".")[2], values))
    # The keys of `{label, score}` name a class and its probability, and no event's columns.
    ranked = tuple(f"{each.path}[*]." for each in found if _mostly(list(map(_is_ranking, each.values))))
    return [each for each in found if not each.path.startswith(ranked)]


def called(fields: Sequence[Field], *roles: str) -> list[Field]:
    """The commonest first, since a log's other kinds of record may use such names too."""
    found = [each for role in roles for each in fields if each.is_called(role)]
    return sorted(found, key=lambda each: -len(each.values))


def find_batches(records: Records, roles: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """The `[*]` column of each role, and those that may be ids. Nothing, unless the records are batches."""
    fields = fields_of(records)
    lists = [each for each in fields if each.is_list]
    truths = called(lists, "y_true") if "y_true" in roles else []
    outputs = []
    if "y_pred" in roles:
        tensors = [each for each in lists if isinstance(each.lists[0], Tensor) and "output" in each.path]
        outputs = called(lists, "y_pred", "score") or tensors
        single = called([each for each in fields if not each.is_list], "y_pred", "score")
        if outputs and single and len(single[0].values) > len(outputs[0].each().values):
            return {}, []
    leads = outputs if "y_pred" in roles else truths
    if not leads:
        return {}, []
    lead = leads[0]
    paired = [each for each in lists if _pair_up(records, lead, each)]
    ids = [each for each in paired if LIKE_AN_ID.search(each.name)]
    truths = [each for each in truths if each in paired]
    if not _is_batch(lead, truths[0] if truths and outputs else None, has_ids=bool(ids)):
        return {}, []
    columns = {"y_true": truths[0].each().path} if truths else {}
    for output in (each.each() for each in outputs if each in paired):
        columns.setdefault(_role_of(output), output.path)
    columns.pop("", None)
    if "probabilities" in columns:
        columns.pop("score", None)
    for times in called(paired, "time")[:1] if "time" in roles else ():
        columns["time"] = times.each().path
    return columns, [each.each().path for each in ids]


def _pair_up(records: Records, one: Field, other: Field) -> bool:
    pairs = [(record.get(one.path), record.get(other.path)) for record in records.records]
    return _mostly([isinstance(b, list) and len(a) == len(b) for a, b in pairs if isinstance(a, list) and b])


def _is_batch(lead: Field, truth: Field | None, *, has_ids: bool) -> bool:
    """A list may also be one event's label set, or its probabilities."""
    if has_ids or "[*]" in lead.path or isinstance(lead.lists[0], Tensor):
        return True
    if _are_distributions(lead.values):
        return False
    elements = lead.each()
    if _are_distributions(elements.values) or elements.path.endswith("[0]"):
        return True
    varies = len(set(map(len, lead.lists))) > 1
    if _values(elements).has_scores:
        return varies or truth is not None
    if truth:
        truths, outputs = (Values(from_values(list(map(list, each.lists)))) for each in (truth, lead))
        return len(truth.lists) == len(lead.lists) and are_batches(truths, outputs)
    return varies and _mostly([len(set(map(repr, each))) < len(each) for each in lead.lists if len(each) > 3])


def _role_of(output: Field) -> str:
    if _are_distributions(output.values):
        return "probabilities"
    if _values(output).has_scores or output.is_called("score"):
        return "score" if _values(output).is_numeric else ""
    return "" if _values(output).has_records else "y_pred"


def find_probabilities(records: Records) -> str | None:
    """The column with each class's probability. Unless they sum to 1, as in multilabel, it takes a name."""
    fields = [each for each in fields_of(records) if "[*]" not in each.path]
    named = [each for each in called(fields, "score", "y_pred") if _are_by_class(each.values)]
    others = [each for each in fields if _are_distributions(each.values)]
    return next((each.path for each in named or (others if len(others) == 1 else ())), None)


def find_class_columns(records: Records, classes: Sequence[str]) -> dict[str, str]:
    """The class of each column, where these are named as `red`, `green` or `p_red`, `p_green`."""
    shares = [each.path for each in fields_of(records) if _mostly(list(map(_is_share, each.values)))]
    for prefix in (path.removesuffix(classes[0]) for path in shares if path.endswith(classes[0])):
        alike = [path for path in shares if path.startswith(prefix)]
        of = {path: str(LabelRules("multiclass").one(path.removeprefix(prefix))) for path in alike}
        fractions = [path for path in alike if any(0 < (_number(v) or 0) < 1 for v in records.values(path))]
        # Try the columns named after a known class, then all with fractions: a class may be unseen yet.
        for paths in [path for path in alike if of[path] in classes], fractions:
            rows = [[record.get(path) for path in paths] for record in records.records]
            if _are_distributions([row for row in rows if any(row)]):
                return {path: of[path] for path in paths}
    return {}


def width_of(records: Records, path: str) -> int | None:
    """How many probabilities there are in a list of them; None if they bring their classes' names."""
    fields = fields_of(records)
    by_path = {each.path: each for each in fields}
    for each in (field.each() for field in fields if field.is_list):
        by_path |= dict.fromkeys((each.path, each.path.replace("[*]", "[0]")), each)
    values = by_path[path].values
    plain = [len(value) for value in values if isinstance(value, list) and all(map(_is_share, value))]
    return max(set(plain), key=plain.count) if 2 * len(plain) > len(values) else None


def _values(field: Field) -> Values:
    return Values(from_values(field.values))


def _mostly(flags: list[bool]) -> bool:
    return bool(flags) and sum(flags) >= 0.8 * len(flags)


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _is_share(value: Any) -> bool:
    return (number := _number(value)) is not None and 0 <= number <= 1


def _is_ranking(value: Any) -> bool:
    """A list of `{label, score}` in which no label repeats, unlike in a batch."""
    if not isinstance(value, list) or not value:
        return False
    are_pairs = all(isinstance(each, dict) and each.keys() == {"label", "score"} for each in value)
    return are_pairs and len({repr(each["label"]) for each in value}) == len(value)


def _shares(value: Any) -> list[float]:
    """The probabilities in a list, a mapping or a ranking; none if it is something else."""
    if _is_ranking(value):
        value = [each["score"] for each in value]
    numbers = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    return list(map(float, numbers)) if all(map(_is_share, numbers)) else []


def _are_by_class(values: list[Any]) -> bool:
    rows = list(map(_shares, values))
    return _mostly([len(row) > 1 for row in rows]) and any(0 < share < 1 for row in rows for share in row)


def _are_distributions(values: list[Any]) -> bool:
    return _are_by_class(values) and _mostly([abs(sum(_shares(each)) - 1) <= _TOLERANCE for each in values])
