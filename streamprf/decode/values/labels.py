"""Labels, group values and ids as text, so that every format agrees on them."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprf.decode.encoding import decode_text
from streamprf.decode.values.column import Bad, describe
from streamprf.decode.values.lists import Words, is_list, parse_list
from streamprf.text import encodable, quote

POSITIVE = frozenset({"1", "true", "t", "yes", "y"})
NEGATIVE = frozenset({"0", "-1", "false", "f", "no", "n"})
MISSING = frozenset(
    {"null", "Null", "NULL", "None", "NaN", "nan", "NAN", "NA", "N/A", "n/a", "<NA>", "<nil>", r"\N"}
    | {"#N/A", "#NV", "#N/D", "#N/B"}  # Excel's, in several languages
)
NONE = "None"  # the one among them that is often a class too
ID_PART = "id."  # the role of each further column of an id is this and a number
ID_SEPARATOR = "\x1f"  # between the parts of an id of several columns

_FOLDED_MISSING = frozenset(map(str.casefold, MISSING))
_FORMULA_ERROR = re.compile(r"#(DIV/0!|NAME\?|(VALUE|REF|NUM|NULL|SPILL|WERT|BEZUG|ZAHL)!)")
_DECIMAL = re.compile(
    r"[+-]?(?:\d+\.\d*|\.\d+|\d+,(?!\d{3}$)\d+|0,\d+)(?:[eE][+-]?\d{1,3})?|[+-]?\d+[eE]-\d{1,3}", re.ASCII
)


def written(value: Any) -> str:
    """The text of a number or a time; empty where it is missing."""
    text = describe(value) if isinstance(value, list | dict) else str(value).strip()
    return "" if text in MISSING else text


def _mend(value: list[Any] | dict[Any, Any]) -> str:
    return "name a path into it" + (", ending in [*] for a batch" if isinstance(value, list) else "")


def plain_text(value: Any) -> str | None:
    """A group value: as it was logged, less outer spaces. None where there is nothing."""
    if value is None or value != value:
        return None
    if isinstance(value, list | dict):
        return Bad(f"{describe(value)} is not a single value; {_mend(value)}")
    text = (decode_text(value) if isinstance(value, bytes) else str(value)).strip()
    if not text.isascii():
        text = unicodedata.normalize("NFC", encodable(text))
    return text.lower() if text.lower() in ("true", "false") else text or None


def label_text(text: str) -> str:
    """
    >>> [label_text(text) for text in ("1.0", "1,00", "007", "0.5")]
    ['1', '1', '007', '0.5']
    """
    if _DECIMAL.fullmatch(text) and len(text) < 100:
        number = Decimal(text.replace(",", "."))
        if number == number.to_integral_value():
            return str(int(number))
    return text


def folded(label: str) -> str:
    """In one case, and with one word for yes and one for no.

    >>> [folded(label) for label in ("Yes", "false", "Cat")]
    ['1', '0', 'cat']
    """
    word = label.casefold()
    return "1" if word in POSITIVE else "0" if word in NEGATIVE else word


def id_text(value: Any) -> str:
    text = plain_text(int(value) if isinstance(value, float) and value.is_integer() else value)
    if text is None or text in MISSING:
        return Bad("it is missing, so the row cannot be joined")
    return text


def are_plain_ids(text: Any) -> bool:
    """Whether `id_text` would leave every one of these Arrow strings as it is."""
    if text.null_count or not (buffer := text.buffers()[2]):
        return False
    data, lengths = np.frombuffer(buffer, np.uint8), pc.binary_length(text).to_numpy()
    short = pc.ascii_lower(text.filter(lengths <= 5))
    special = pc.is_in(short, pa.array(["", "true", "false", *_FOLDED_MISSING]))
    return bool(data.min() > ord(" ") and data.max() < 127 and not special.true_count)


@dataclass(frozen=True)
class LabelRules:
    task: str = "binary"
    pos_label: str | None = None
    labels: tuple[str, ...] | None = None
    ignore_case: bool = False
    missing: tuple[str, ...] = ()  # marks besides the usual ones
    separator: str = "|"
    relabel: Mapping[str, str | None] = field(default_factory=dict)

    @cached_property
    def _new_names(self) -> dict[str, str | None]:
        return {self._compared(old): new for old, new in self.relabel.items()}

    @cached_property
    def _named(self) -> dict[str, str]:
        """The labels that the config names, by the form in which a log's labels are compared with them."""
        names = [*(self.labels or ()), *([self.pos_label] if self.pos_label else ())]
        return {self._compared(name): name for name in names}

    def is_named(self, text: str) -> bool:
        return self._compared(text) in self._named

    def is_marked_missing(self, text: str) -> bool:
        return bool(self.missing) and self._compared(text) in map(self._compared, self.missing)

    def _compared(self, text: str) -> str:
        return text.casefold() if self.ignore_case or self.task == "binary" else text

    def read(self, value: Any, format: str | None = None) -> Any:
        """A cell as the counter takes it; None if it is missing, or `Bad`. `format` is its log's."""
        if self.task == "multilabel":
            return self.several(value, format, self.one)
        return self.as_class(self.one(value))

    def as_class(self, label: str | None) -> Any:
        """What `one` has read, as the counter takes it."""
        if self.task != "binary" or label is None or isinstance(label, Bad):
            return label
        if self.pos_label is not None:
            return label.casefold() == self.pos_label.casefold()
        if label.casefold() in POSITIVE | NEGATIVE:
            return label.casefold() in POSITIVE
        return Bad(f"{quote(label)} is not a binary label; set pos_label, or task: multiclass")

    def one(self, value: Any) -> str | None:
        if isinstance(value, list | dict):
            return Bad(f"{describe(value)} is not one label; {_mend(value)}, or set task: multilabel")
        if (text := plain_text(value)) is None:
            return None
        text = label_text(text)
        if (text := self._new_names.get(self._compared(text), text)) is None:
            return None
        if named := self._named.get(self._compared(text)):
            return named
        is_usual_mark = text in MISSING or (self.ignore_case and text.casefold() in _FOLDED_MISSING)
        if is_usual_mark or self.is_marked_missing(text):
            return None
        if _DECIMAL.fullmatch(text) or (isinstance(value, float) and not value.is_integer()):
            return Bad(
                f"{quote(text)} is fractional; give a score as columns.score or score=, a class in labels"
            )
        if _FORMULA_ERROR.fullmatch(text):
            return Bad(f"{quote(text)} is a spreadsheet's error; mend its formula, or name it in labels")
        if "\0" in text:
            return Bad(f"{quote(text)} holds NUL bytes; the file is damaged here")
        return text.casefold() if self.ignore_case else text

    def _is_indicator(self, value: list[Any]) -> bool:
        """[0, 1] may be two labels; [1, 0, 1] and [true, false] may not."""
        if not value or any(item not in (0, 1) for item in value):
            return False
        by_position = self.labels is not None and {"0", "1"}.isdisjoint(self.labels)
        return by_position or len(set(value)) < len(value) or isinstance(value[0], bool)

    def _parts(self, text: str) -> list[str]:
        return text.strip().split(None if self.separator == " " else self.separator)

    def _words(self, words: Words, format: str | None) -> list[Any] | Bad:
        """What the config leaves open, the format settles: Go writes logfmt, and Spark writes tables."""
        if self.separator == " " or all(isinstance(word, bool) for word in words):
            return words
        if self.separator != "|" or self.is_named(words.text):
            return [words.text]
        if format == "logfmt" or all(self.is_named(str(word)) for word in words):
            return words
        if format in ("csv", "parquet"):
            return [words.text]
        return Bad(f"{quote(words.text)} may be one label or several; set input.label_separator: ',' or ' '")

    def _from_text(self, text: str, format: str | None) -> Any:
        """The list or the object that a cell spells; else the text, or `Bad`."""
        if is_list(text) and not self.is_marked_missing(text):
            try:
                value = parse_list(text)
            except ValueError:
                return Bad(f'{quote(text)} is not a list of labels; write ["a", "b"] or a{self.separator}b')
            return self._words(value, format) if isinstance(value, Words) else value
        if text.startswith(("0", "1")) and len(parts := self._parts(text)) > 1 and set(parts) <= {"0", "1"}:
            return list(map(int, parts))
        return text

    def several(
        self, value: Any, format: str | None, one: Callable[[Any], str | None]
    ) -> tuple[str, ...] | Bad | None:
        """A multilabel cell. `one` reads each of its labels, as `self.one` does."""
        if isinstance(value, str):
            value = self._from_text(value.strip(), format)
        if isinstance(value, Bad):
            return value
        if isinstance(value, dict):
            if any(flag not in (True, False) for flag in value.values()):
                return Bad("an object of labels must hold only true and false; threshold the scores first")
            value = [label for label, flag in value.items() if flag]
        if isinstance(value, list) and self._is_indicator(value):
            if self.labels is not None and set(self.labels) == {"0", "1"}:  # [0, 1] could then mean either
                return Bad("it is a vector of 0 and 1; give its positions other names than 0 and 1 in labels")
            if self.labels is None or len(self.labels) != len(value):
                return Bad("it is a vector of 0 and 1, not a list of labels; name each position in labels")
            return tuple(sorted(label for label, flag in zip(self.labels, value, strict=True) if flag))
        if isinstance(value, list):
            found = list(map(one, value))
            if None in found and None not in self.relabel.values():
                return Bad("a label in the list is missing; leave it out")
        else:
            whole = not isinstance(value, str) or value in MISSING or self.is_marked_missing(value)
            found = list(map(one, [value] if whole else self._parts(value)))
            if not any(found):
                return None
        faults = (each for each in found if isinstance(each, Bad))
        return next(faults, tuple(sorted(filter(None, set(found)))))
