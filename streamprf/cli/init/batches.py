"""Find the lists that hold a batch of events, and not one event's labels or probabilities."""

from collections.abc import Collection

from streamprf.cli.init.fields import Field, Tensor, called, mostly
from streamprf.cli.init.joins import LIKE_AN_ID
from streamprf.cli.init.probabilities import are_distributions
from streamprf.decode.checks.base import ENOUGH
from streamprf.decode.contents import Contents


def find_batches(fields: list[Field], roles: Collection[str]) -> dict[str, Field]:
    """The elements that fill each role. Nothing, unless the records are batches."""
    lists = [each for each in fields if each.is_list]
    truths = called(lists, "y_true") if "y_true" in roles else []
    outputs = _outputs(fields, lists) if "y_pred" in roles else []
    leads = outputs if "y_pred" in roles else truths
    if not leads:
        return {}
    paired = [each for each in lists if _pair_up(leads[0], each)]
    truth = next((each for each in truths if each in paired), None)
    has_ids = any(LIKE_AN_ID.search(each.name) for each in paired)
    if not has_ids and not _is_batch(leads[0], truth if outputs else None):
        return {}
    found = {"y_true": truth.elements()} if truth else {}
    for output in (each.elements() for each in outputs if each in paired):
        if role := _role_of(output):
            found.setdefault(role, output)
    if outputs and (times := called(paired, "time")):
        found["time"] = times[0].elements()
    return found


def _outputs(fields: list[Field], lists: list[Field]) -> list[Field]:
    """None where most of the log's predictions come one to a record."""
    tensors = [each for each in lists if isinstance(each.lists[0], Tensor) and "output" in each.path]
    outputs = called(lists, "y_pred", "score") or tensors
    single = called([each for each in fields if not each.is_list], "y_pred", "score")
    if outputs and single and len(single[0].values) > len(outputs[0].elements().values):
        return []
    return outputs


def _pair_up(one: Field, other: Field) -> bool:
    pairs = zip(one.column, other.column, strict=True)
    return mostly([isinstance(b, list) and len(a) == len(b) for a, b in pairs if isinstance(a, list) and b])


def _is_batch(lead: Field, truth: Field | None) -> bool:
    """Label sets repeat no label, and differ in size from the truth's now and then."""
    if "[*]" in lead.path or isinstance(lead.lists[0], Tensor):
        return True
    if are_distributions(lead.values):
        return False
    elements = lead.elements()
    if are_distributions(elements.values) or elements.path.endswith("[0]"):
        return True
    held, varies = Contents(elements.values), len(set(map(len, lead.lists))) > 1
    if held.has_fractions:
        return varies or truth is not None
    repeats = [len(set(map(repr, each))) < len(each) for each in lead.lists]
    if truth is None:
        return varies and mostly(
            [flag for flag, each in zip(repeats, lead.lists, strict=True) if len(each) > 3]
        )
    pairs = [
        (a, b)
        for a, b in zip(truth.column, lead.column, strict=True)
        if isinstance(a, list) and isinstance(b, list)
    ]
    if any(len(a) != len(b) for a, b in pairs):
        return False
    if held.counts.keys() <= {"0", "1"}:  # vectors of flags have one length
        return varies
    mistakes = [a for a, b in pairs if set(map(repr, a)) != set(map(repr, b))]
    return 2 * repeats.count(True) > len(repeats) or (varies and len(mistakes) >= ENOUGH)


def _role_of(output: Field) -> str | None:
    held = Contents(output.values)
    if are_distributions(output.values):
        return "probabilities"
    if held.has_fractions or output.is_called("score"):
        return "score" if held.is_numeric else None
    return None if held.has_objects else "y_pred"
