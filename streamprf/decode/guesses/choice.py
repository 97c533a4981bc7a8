"""Choose a log's columns.

A reading gives the truth and the model's output a column each. Names put the readings in order, and the
first one stands unless the rows contradict it. Then the best of those that the rows support takes its
place, if there is just one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from streamprf.decode.guesses.candidates import Candidates, Rank
from streamprf.decode.guesses.judge import Judge
from streamprf.decode.guesses.values import Values
from streamprf.decode.roles import Wanted, split_path
from streamprf.decode.values.column import Column
from streamprf.errors import UserError
from streamprf.text import quote

Peek = Callable[[list[str]], Mapping[str, Column]]  # the first rows of the columns with these names
_JUDGED = ("y_true", "y_pred", "score")
_MOST_PEEKED = 50


@dataclass
class Choice:
    columns: dict[str, str]
    notices: list[str] = field(default_factory=list)
    unjudged: bool = False  # there were no rows to judge it by


class _Reading(NamedTuple):
    columns: dict[str, str]
    rank: Rank  # of its least telling name
    order: tuple[int, ...]  # readings that are equal in this are equally likely


def choose(wanted: Wanted, names: Sequence[str], nested: Sequence[str], peek: Peek) -> Choice:
    """Raises a UserError that names the key, where only the user can settle it."""
    candidates = Candidates(wanted, names, nested)
    options = {role: candidates.of(role) for role in _JUDGED}
    offered = list(dict.fromkeys(name for each in options.values() for name in each))
    offered = [name for name in offered if len(split_path(name)) == 1]  # a batch is not one row's value
    seen = {name: Values(column) for name, column in (peek(offered) if offered else {}).items()}
    sample = {name: values for name, values in seen.items() if values.size}
    truths, decisions, scores = (
        [name for name, rank in options[role].items() if rank < Rank.RELATED] for role in _JUDGED
    )
    # A run does not pass over a score for a name that it tries only when it has no other.
    usual = [name for name in decisions if options["y_pred"][name] is Rank.USUAL]
    judge = Judge(wanted, sample, truths, usual, scores)
    choice = _decide(_readings(options, judge), judge)
    choice.unjudged = bool(offered) and not sample
    columns = candidates.named | choice.columns
    choice.notices += _other_truths(columns, names, judge, peek)
    for role in wanted.sought:
        beside = role == "score" and "y_pred" in columns and (wanted.needs_score or wanted.proposing)
        if role not in columns and (beside or role not in _JUDGED):
            columns |= _by_name(role, candidates.of(role), columns, wanted)
    choice.columns = {role: columns[role] for role in (*wanted.named, *wanted.sought) if role in columns}
    return choice


def _other_truths(columns: dict[str, str], names: Sequence[str], judge: Judge, peek: Peek) -> list[str]:
    """A guessed truth may be the model's own decision, with the real one under a name that says nothing."""
    truth = columns.get("y_true", "")
    if "y_pred" in columns or "y_true" in judge.wanted.named or truth not in judge.sample:
        return []
    label, rest = judge.sample[truth], [name for name in names if name not in columns.values()][:_MOST_PEEKED]
    if not rest or not judge.goes_with_score(truth):
        return []
    others = {name: Values(column) for name, column in peek(rest).items()}
    alike = {name: values for name, values in others.items() if values.counts.keys() == label.counts.keys()}
    return [
        f"{quote(truth)} goes with the score as a prediction does; "
        f"if {quote(name)} is the truth, set columns.y_true"
        for name, values in alike.items()
        if judge.truths_beside(truth, [values])
    ][:1]


def _readings(options: dict[str, dict[str, Rank]], judge: Judge) -> list[_Reading]:
    """All that the names allow, the likeliest first."""
    wanted, sample = judge.wanted, judge.sample
    truths = [({"y_true": name}, rank) for name, rank in options["y_true"].items()]
    outputs = [({"y_pred": name}, rank) for name, rank in options["y_pred"].items()]
    if "y_pred" in wanted.sought:
        outputs += [({"y_pred": name}, Rank.USUAL) for name in judge.truths if judge.is_decision(name)]
    if "y_pred" not in wanted.named:
        for name, rank in options["y_pred"].items() if "score" in wanted.sought else ():
            values = sample.get(name)
            if values and (values.has_scores if wanted.proposing else values.has_probabilities):
                outputs.append(({"score": name}, rank))
        outputs += [({"score": name}, rank) for name, rank in options["score"].items()]
    for some in truths, outputs:
        if all(rank is not Rank.USUAL for _, rank in some):
            some.append(({}, Rank.ABSENT))
    readings = []
    for (truth, first), (output, second) in product(truths, outputs):
        if "y_true" in wanted.named or set(truth.values()).isdisjoint(output.values()):
            rank, by_score = max({first, second} - {Rank.ABSENT}, default=Rank.USUAL), "score" in output
            order = (by_score, rank) if wanted.proposing else (rank, by_score, first + second)
            readings.append(_Reading(truth | output, rank, (-len(truth | output), *order)))
    return sorted(readings, key=lambda reading: reading.order)


def _decide(readings: list[_Reading], judge: Judge) -> Choice:
    wanted = judge.wanted
    guess = next(reading for reading in readings if reading.rank < Rank.RELATED)
    objection = judge.objection(guess.columns)
    alike = [
        each.columns for each in ([guess] if wanted.proposing else readings) if each.order == guess.order
    ]
    if objection is None:
        return Choice(_only([columns for columns in alike if not judge.objection(columns)], "", wanted))
    supported = [
        reading
        for reading in readings
        if (reading.rank < Rank.RELATED or judge.agree(reading.columns))
        and not ((wanted.proposing or objection.certain) and len(reading.columns) < len(guess.columns))
        and not judge.objection(reading.columns)
    ]
    best = [reading.columns for reading in supported if reading.order == supported[0].order]
    if best:
        columns = _only(best, f"{objection.fact}, and ", wanted)
        changes = [f"{role} is {quote(name)}" for role, name in columns.items() - guess.columns.items()]
        outcome = f", so {' and '.join(sorted(changes))}" if changes else ""
        return Choice(columns, [f"{objection.fact}{outcome}; to be sure, {objection.mend}"])
    problem = f"{objection.fact}; {objection.mend}"
    if objection.certain and not guess.columns.keys() <= wanted.named.keys():
        raise UserError(problem)
    return Choice(_only(alike, "", wanted), [problem])


def _only(readings: list[dict[str, str]], cause: str, wanted: Wanted) -> dict[str, str]:
    for role in _JUDGED:
        if len(names := list(dict.fromkeys(each[role] for each in readings if role in each))) > 1:
            raise UserError(cause + _ambiguity(names, role, wanted))
    return readings[0]


def _by_name(role: str, options: dict[str, Rank], taken: dict[str, str], wanted: Wanted) -> dict[str, str]:
    free = {name: rank for name, rank in options.items() if name not in taken.values()}
    names = [name for name, rank in free.items() if rank == min(free.values())]
    if len(names) > 1 and not wanted.proposing:
        raise UserError(_ambiguity(names, role, wanted))
    return {role: names[0]} if names else {}


def _ambiguity(names: list[str], role: str, wanted: Wanted) -> str:
    listed = " and ".join(map(quote, names[:3]))
    return f"{listed} could each be the column for {role}; name one with {wanted.key(role)}"
