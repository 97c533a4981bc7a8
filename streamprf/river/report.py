"""The table of scores by class, laid out as river's."""

from typing import Any

from river.utils.pretty import print_table

from streamprf.river.multiclass import MacroF1, MacroPrecision, MacroRecall, Multiclass
from streamprf.text import quote
from streamprf.windows.count import is_count

_HEADERS = ("", "Precision", "Recall", "F1", "Support")


class ClassificationReport(Multiclass):
    """Precision, recall and F1 of each class, with their averages. Print it; it has no single score."""

    def __init__(self, decimals: int = 2, *, window: int | None = None) -> None:
        if not is_count(decimals) or isinstance(decimals, bool) or decimals < 0:
            raise ValueError(f"decimals={quote(decimals)} is not valid; give a whole number from 0 up")
        self.decimals = decimals
        super().__init__(window=window)

    @property
    def bigger_is_better(self) -> bool:
        return True

    def get(self) -> float:
        raise NotImplementedError("a ClassificationReport has no single score; print it, or read its counter")

    def __repr__(self) -> str:
        counter, classes = self._current_counter(), self._classes()
        blank = [""] * len(_HEADERS)
        rows = [blank]
        for label, each in counter.per_class().items():
            if label in classes:
                rows.append([str(label), *self._shares(each), str(each.support_weight()).removesuffix(".0")])
        macros = (cls.from_parts({}, counter, 0).get() for cls in (MacroPrecision, MacroRecall, MacroF1))
        rows += [blank, ["Macro", *map(self._percent, macros), ""]]
        rows += [[name, *self._shares(counter, average=name.lower()), ""] for name in ("Micro", "Weighted")]
        table = print_table(_HEADERS, list(zip(*rows, strict=True)))
        accuracy, width = f"{self._percent(counter.accuracy())} accuracy", table.index("\n")
        return f"{table}\n\n{accuracy:^{width}}"

    def _shares(self, counter: Any, **options: str) -> list[str]:
        return [self._percent(read(**options)) for read in (counter.precision, counter.recall, counter.f1)]

    def _percent(self, share: float) -> str:
        return f"{share:.{self.decimals}%}"
