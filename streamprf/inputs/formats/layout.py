"""How one file is written. It is saved with the file's offset, so it is part of the state's format."""

from msgspec import Struct


class Layout(Struct, frozen=True, omit_defaults=True):
    format: str  # jsonl, json (an array, or objects over several lines), csv, logfmt or parquet
    columns: dict[str, str] = {}  # the name or path that plays each role
    header: tuple[str, ...] = ()
    delimiter: str = ","
    cr: bool = False  # lines end in a bare carriage return
    day_first: bool | None = None
