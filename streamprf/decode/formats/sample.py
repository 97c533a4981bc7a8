"""A log's first records, decoded whole: what its columns are chosen by."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec import UNSET

from streamprf.decode.formats.paths import look_up, nested_paths
from streamprf.decode.roles import fold


@dataclass
class Sample:
    records: list[dict[str, Any]]
    header: tuple[str, ...] = ()  # of a table, which has its names even without a row

    @cached_property
    def names(self) -> list[str]:
        """The top-level columns. Another record's spelling of a name is the same name."""
        if self.header:
            return list(self.header)
        names: list[str] = []
        for keys in dict.fromkeys(map(tuple, self.records)):
            known = set(map(fold, names))
            names += [key for key in keys if fold(key) not in known]
        return names

    @cached_property
    def paths(self) -> list[str]:
        """The values inside objects, and inside objects that the writer has flattened, as Go's slog does."""
        flattened = [name for name in self.names if "." in name]
        nested = [path for record in self.records for path in nested_paths(record)]
        return list(dict.fromkeys(flattened + nested))

    def column(self, name: str) -> list[Any]:
        """Each record's value for a name or a path, or None."""
        values = (look_up(record, name) for record in self.records)
        return [None if value is UNSET else value for value in values]
