"""Find out how one log is written, and which columns its names suggest."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from streamprf.cli.init import selection, shapes
from streamprf.cli.init.records import Records, first_records
from streamprf.cli.init.trials import Log, Sample
from streamprf.decode.roles import Wanted
from streamprf.decode.values.labels import LabelRules
from streamprf.text import quote

_OUTPUTS = ("y_pred", "score", "probabilities")


@dataclass
class Survey:
    log: Log
    sample: Sample
    records: Records
    batches: dict[str, str]  # the `[*]` column of each role that has one
    batch_ids: list[str]

    @property
    def has_batches_of_one(self) -> bool:
        """Without ids of their own, as where a model server is asked about one case at a time."""
        lists = (self.records.values(path.partition("[*]")[0]) for path in self.batches.values())
        sizes = {len(value) for values in lists for value in values if isinstance(value, list)}
        return sizes == {1} and not self.batch_ids


def survey(log: Log, *roles: str) -> Survey:
    layout = log.layout(*roles)
    records, notices = first_records(log.files[0], layout), []
    is_unnamed = layout is None or (layout.format == "csv" and not _names_a_role(layout.header, roles))
    if is_unnamed and (found := selection.find_header(first_records(log.files[0], None).prose, roles)):
        log, records = replace(log, header=found[0], delimiter=found[1]), Records()
        notices.append(f"it has no header, so its cells are taken for {', '.join(found[0])}; check that")
    batches, ids = shapes.find_batches(records, roles)
    named = dict(batches)
    if "y_pred" in roles and not batches and (probabilities := shapes.find_probabilities(records)):
        named["probabilities"] = probabilities
    log = replace(log, where=selection.find_where(records, _telling_paths(records, named, roles)))
    notices += _left_out(records, log, roles)
    records.records = [each for each in records.records if selection.is_selected(each, log.where)]
    log, sample = _by_names(log, named, roles)
    sample.notices = notices + sample.notices
    return Survey(log, sample, records, batches, ids)


def _names_a_role(header: Collection[str], roles: tuple[str, ...]) -> bool:
    return bool(Wanted(sought=roles, common=True).recognises(header))


def _by_names(log: Log, named: dict[str, str], roles: Collection[str]) -> tuple[Log, Sample]:
    """Have the reader guess the other columns. Also finds out how the log escapes its quotes."""
    is_batch = any("[*]" in path for path in named.values())
    settled = {*named, *(_OUTPUTS if is_batch else ("score",) if named else ())}
    wanted = Wanted(named, tuple(role for role in roles if role not in settled), proposing=True)
    labels = LabelRules("multiclass")
    sample = log.read(wanted, labels)
    if any("input.escape" in text for text in sample.notices + sample.reasons):
        other = replace(log, escape="\\")
        if (better := other.read(wanted, labels)).rejected <= sample.rejected:
            return other, better
    return log, sample


def _telling_paths(records: Records, named: dict[str, str], roles: Collection[str]) -> list[str]:
    """What only the log's rows have: a model's output, or in a log of labels a truth."""
    if paths := [path for role, path in named.items() if role in _OUTPUTS or "y_pred" not in roles]:
        return [*paths, *(re.sub(r"\[\*\](\[0\])?$", "", path) for path in paths)]
    fields = shapes.fields_of(records)
    found = shapes.called(fields, "y_pred", "score") if "y_pred" in roles else shapes.called(fields, "y_true")
    return [each.path for each in found if each.is_list == found[0].is_list]


def _left_out(records: Records, log: Log, roles: Collection[str]) -> list[str]:
    """One config reads one shape of record, and a service may log single predictions beside batches."""
    rest = Records([each for each in records.records if not selection.is_selected(each, log.where)])
    outputs = shapes.called(shapes.fields_of(rest), *{"y_pred", "score"}.intersection(roles))
    return [
        f"input.where leaves out records with {quote(each.path)}; if those are predictions too, "
        "they need a config of their own"
        for each in outputs[:1]
    ]
