"""Which group made a sequential rule fire for the whole stream."""

from collections.abc import Callable, Collection, Mapping, Sequence

from streamprf.aggregates.plan import Group
from streamprf.explain.split import Cause, Ratio, cause_of, split
from streamprf.state.format import SavedSince

Trials = tuple[int, int]  # successes and failures


class TrialsSince:
    """Each group's trials since each point at which the whole stream's fall may have begun.

    A point is known by the number of the whole stream's trials before it. A test has a few at a time.
    """

    def __init__(self, saved: SavedSince = ()) -> None:
        self._since = {point: dict(groups) for point, groups in saved}

    def add(self, news: Mapping[Group, Trials], point: int, kept: Collection[int]) -> None:
        """These trials have come since `point`. Only the points in `kept` are still of use."""
        self._since[point] = {}
        self._since = {each: groups for each, groups in self._since.items() if each in kept}
        for groups in self._since.values():
            for group, (successes, failures) in news.items():
                earlier = groups.get(group, (0, 0))
                groups[group] = earlier[0] + successes, earlier[1] + failures

    def cause(
        self,
        point: int,
        columns: Sequence[str],
        lifetime: Mapping[Group, Trials],
        ratio: Callable[[int, int], Ratio],
    ) -> Cause | None:
        """Of a fall since the point, if one stands out from chance."""
        since, before = self._since.get(point, {}), {}
        for group, (successes, failures) in lifetime.items():
            later = since.get(group, (0, 0))
            before[group] = ratio(successes - later[0], failures - later[1])
        cause = cause_of(split(columns, before, {group: ratio(*each) for group, each in since.items()}))
        return cause if cause and cause.effect < 0 else None

    def to_saved(self) -> SavedSince:
        return tuple((point, list(groups.items())) for point, groups in self._since.items())
