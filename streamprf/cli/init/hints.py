"""Signs that a join needs a setting which only the user can decide on."""

from streamprf.cli.init.settings import Proposal
from streamprf.cli.init.trials import Logs
from streamprf.decode.roles import GROUP, Wanted
from streamprf.decode.values.labels import LabelRules

_AS_TEXT = LabelRules("multiclass")


def default_label(proposal: Proposal) -> str | None:
    """The other class, where the labels are all of one and some predictions have none."""
    logs, sample = proposal.logs, proposal.sample
    truths = list(sample.classes("y_true"))
    if not logs.truth or proposal.labels.task != "binary" or len(truths) != 1:
        return None
    outputs = {role: name for role, name in proposal.columns.items() if role != "y_true"}
    predictions = logs.predictions.read(Wanted(outputs), _AS_TEXT)
    if predictions.size <= sample.size:
        return None
    if (positive := proposal.labels.pos_label) is None:
        return "0" if truths[0] else "1"
    return next((label for label in predictions.classes("y_pred") if label != positive), f"not {positive}")


def ids_repeat_across(logs: Logs, group: str) -> bool:
    if not logs.predictions.id:
        return False
    read = logs.predictions.read(Wanted({"id": logs.predictions.id, GROUP + group: group}), _AS_TEXT).values
    ids = read.get("id", [])
    return len(set(zip(ids, read.get("group", ()), strict=True))) > len(set(ids))
