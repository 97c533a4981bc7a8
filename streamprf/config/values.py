"""The types that keys have, and how a setting is read as one.

A type is annotated with the function that reads its text, and with the bounds that msgspec then checks.
"""

import re
import string
import sys
from collections.abc import Collection
from inspect import isfunction
from types import NoneType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import yaml
from msgspec import Meta, Struct, ValidationError, convert, structs

from streamprf.aggregates.cadence import PERIODS
from streamprf.config import notify, secrets
from streamprf.config.nodes import Setting
from streamprf.counters.threshold import as_grid
from streamprf.decode.values.dates import NUMBER_FORMATS
from streamprf.decode.values.labels import label_text, plain_text, written
from streamprf.decode.values.numbers import read_number
from streamprf.errors import ConfigError
from streamprf.sources.files.patterns import SCHEMES, Pattern, resolve, scheme_of
from streamprf.sources.kafka import address as kafka
from streamprf.text import quote, suggest
from streamprf.timing import format_duration, parse_duration, parse_zone

T = TypeVar("T")

_OTHER_SPELLINGS = {"s3a": "s3", "s3n": "s3", "gcs": "gs", "abfss": "abfs"}  # of URLs, in Hadoop and fsspec

_COUNT = re.compile(r"[+-]?[\d_,. ]+(e\d+)?", re.I)


def read(setting: Setting, kind: Any, elsewhere: Collection[str] = ()) -> Any:
    """A setting as a value of this type. `elsewhere` are dotted keys to suggest for an unknown one."""
    kind = _BARE.get(kind := without_none(kind), kind)
    base, *notes = get_args(kind) if get_origin(kind) is Annotated else (kind,)
    try:
        if reader := next(filter(isfunction, notes), None):
            value = reader(setting)
        elif get_origin(base) is Literal:
            value = setting.text().lower()
        elif get_origin(base) is dict:
            value = {name: read(each, get_args(base)[1]) for name, each in setting.entries().items()}
        elif get_origin(base) is list:
            value = _list(setting, get_args(base)[0], distinct="distinct" in notes)
        else:
            types = {key.encode_name: key.type for key in structs.fields(base)}
            keys = setting.section(types, elsewhere)
            value = {key: read(each, types[key]) for key, each in keys.items() if each.is_set}
        return convert(value, kind)
    except ConfigError:
        raise
    except ValidationError:
        setting.fail(_refusal(setting, base, notes))
    except ValueError as error:
        setting.fail(str(error))


def without_none(kind: Any) -> Any:
    return get_args(kind)[0] if NoneType in get_args(kind) else kind


def _refusal(setting: Setting, base: Any, notes: list[Any]) -> str:
    """Why msgspec refused a value, and the mend."""
    if get_origin(base) is Literal:
        return f"{quote(setting.text())} is not valid; {suggest(setting.text(), get_args(base))}"
    if issubclass(base, Struct):
        keys = setting.section(base.__struct_encode_fields__)
        required = [key.encode_name for key in structs.fields(base) if key.required]
        return f"it needs {' and '.join(key for key in required if not keys[key].is_set)}; give a value"
    return f"{setting.text()} is out of range; give {notes[-1].description}"


def _list(setting: Setting, kind: Any, *, distinct: bool) -> list[Any]:
    if not distinct:
        return [read(item, kind) for item in setting.items()]
    if isinstance(node := setting.node, yaml.ScalarNode) and "," in node.value and not node.style:
        setting.fail(f"write a list in brackets, as [{node.value}], or one value with a comma in quotes")
    found: dict[Any, Setting] = {}
    for item in setting.items():
        if found.setdefault(read(item, kind), item) is not item:
            item.fail("an entry is repeated; give each once")
    return list(found)


def _flag(setting: Setting) -> bool:
    if (word := setting.text().lower()) in ("false", "no", "off", "n", "0"):
        return False
    if word not in ("true", "yes", "on", "y", "1"):
        setting.fail(f"{quote(setting.text())} is not valid; give true or false")
    return True


def _number(setting: Setting) -> float:
    if not (text := written(setting.text().replace("_", "").lower().replace(".inf", "inf"))):
        setting.fail(f"{quote(setting.text())} is not a number")
    if isinstance(value := read_number(text), str):
        setting.fail(value)
    return value


def _whole(setting: Setting) -> float:
    return int(value) if (value := _number(setting)).is_integer() else value


def _duration(setting: Setting, *, allow_zero: bool = False) -> str:
    # M might mean months or millions, so it is the one unit that must be in lower case.
    text = setting.text() if setting.text().endswith("M") else setting.text().lower()
    return format_duration(parse_duration("0s" if text == "0" else text, allow_zero=allow_zero))


def _count_or_duration(setting: Setting) -> Any:
    return read(setting, int if _COUNT.fullmatch(setting.text()) else Duration)


def _period(setting: Setting) -> str | None:
    """A calendar period's name, if it is one."""
    word = setting.text().lower()
    meant = re.fullmatch(r"(?:1 ?|last_)?(day|week|month)(?:ly|s)?", word.replace("daily", "day"))
    if meant and word not in PERIODS:
        setting.fail(f"write it as {meant[1]}")
    return word if word in PERIODS else None


def _every(setting: Setting) -> Any:
    return _period(setting) or _count_or_duration(setting)


def _window(setting: Setting) -> str:
    """A window's name, from how it is set (1000, 1h, {half_life: 10m}) or named (last_1000, decay_10m)."""
    prefix = "last"
    if isinstance(setting.node, yaml.MappingNode):
        prefix, setting = "decay", setting.section(["half_life"])["half_life"]
    elif setting.text().lower() == "all" or _period(setting):
        return setting.text().lower()
    elif named := re.fullmatch("(last|decay)_(.+)", setting.text(), re.I):
        prefix, setting = named[1].lower(), setting.with_text(named[2])
    size = _count_or_duration(setting)
    return f"{prefix}_{size if isinstance(size, int) else setting.text().lower().replace(' ', '')}"


def _window_name(setting: Setting) -> str:
    try:
        return _window(setting)
    except ConfigError:
        return setting.text()  # refused later, in a message that lists the windows


def _zero_division(setting: Setting) -> str:
    if (text := setting.text().lower().removeprefix(".").removesuffix(".0")) not in ("0", "1", "nan"):
        setting.fail(f"{quote(setting.text())} is not valid; give 0, 1 or nan")
    return text


def _log(setting: Setting) -> Pattern:
    if (scheme := scheme_of(setting.text())) not in (None, *SCHEMES):
        mend = f"give a path, or a URL of {'://, '.join(SCHEMES)}://"
        if meant := _OTHER_SPELLINGS.get(scheme):
            mend = f"write it as {meant}://"
        setting.fail(f"{scheme}:// cannot be read; {mend}")
    if scheme == "kafka":
        kafka.Address.parse(setting.text())
    return Pattern(setting.text(), setting.folder)


def _local(setting: Setting) -> str:
    if scheme := scheme_of(setting.text()):
        setting.fail(f"{scheme}:// cannot be written; give a local file")
    return resolve(setting.text(), setting.folder)


def _output(setting: Setting) -> str:
    if setting.text().lower().endswith((".gz", ".zst", ".tsv", ".parquet", ".xlsx")):
        setting.fail(f"{setting.text()} names a format that is not written; give a .jsonl or .csv file")
    return _local(setting)


def _file(setting: Setting) -> str:
    if setting.text() == "-":
        setting.fail("it must be a file; give a path")
    return _local(setting)


def _zone(setting: Setting) -> str:
    parse_zone(setting.text())
    return setting.text()


def _time_format(setting: Setting) -> str:
    if setting.text().lower() in NUMBER_FORMATS:
        return setting.text().lower()
    codes, example = re.findall("%.?", setting.text().replace("%%", "")), "'%d/%m/%Y %H:%M:%S'"
    for code in codes:
        if code[1:] not in list("aAwdbBmyYHIpMSfzZjUWcxXGuV") or codes.count(code) > 1:
            setting.fail(f"{code} is repeated, or unknown to strptime; write a format such as {example}")
    if not re.search("%[yYGcx]", setting.text()):
        setting.fail(f"give excel, seconds, or strptime's codes with a year among them, as in {example}")
    return setting.text()


def _separator(setting: Setting) -> str:
    """Blanks count here. Outside double quotes, YAML leaves \\t as it was typed."""
    typed = setting.node.value if isinstance(setting.node, yaml.ScalarNode) else ""
    return (typed if typed.isspace() else setting.text()).replace("\\t", "\t")


def _delimiter(setting: Setting) -> str:
    if len(text := _separator(setting)) > 1 or not text.isascii() or text in '"\r\n':
        setting.fail(f"{quote(text)} cannot part cells; give one character, such as ',', \"\\t\" or ' '")
    return text


def _allowed(setting: Setting) -> list[str]:
    if "[*]" in setting.key:
        setting.fail("where selects whole records, not elements; name the path in group_by instead")
    if not (found := [plain_text(each.text()) or "" for each in setting.items()]):
        setting.fail("it allows no value; give one, or a list of them")
    return found


def _label(text: str) -> str:
    """As a log's would be read."""
    return label_text(plain_text(text) or "")


def _label_or_labels(setting: Setting) -> Any:
    """One label; or a list, as a multilabel task's may be."""
    return read(setting, list[Label] if isinstance(setting.node, yaml.SequenceNode) else Label)


def _new_labels(setting: Setting) -> dict[str, str | None]:
    return {_label(old): read(new, Label) if new.is_set else None for old, new in setting.entries().items()}


def _threshold(setting: Setting) -> Any:
    """A number; or a number for each label."""
    if not (setting.overrides or isinstance(setting.node, yaml.MappingNode)):
        return read(setting, float)
    if not (entries := setting.entries()):
        setting.fail("it is empty; give a number, or one for each label")
    return {_label(label): read(each, Share) for label, each in entries.items()}


def _grid(setting: Setting) -> tuple[float, ...]:
    """The word `default` names the default, which is no grid of one's own."""
    if isinstance(setting.node, yaml.ScalarNode) and setting.text().lower() == "default":
        return ()
    return as_grid(read(setting, list[float]))


def _name_or_names(setting: Setting) -> Any:
    return read(setting, Distinct[str] if isinstance(setting.node, yaml.SequenceNode) else str)


def _escape(setting: Setting) -> str:
    if len(text := setting.text()) > 1 or text not in set(string.punctuation) - set(",;|"):
        setting.fail(f"{quote(text)} cannot escape a quote; give one punctuation mark, such as '\\'")
    return text


def _address(setting: Setting) -> tuple[str, int]:
    host, _, port = setting.text().rpartition(":")
    if not (port.isascii() and port.isdigit() and 0 < int(port[:6]) < 65536):
        setting.fail("give a port such as 9464, or host:port")
    return host.strip("[]") or "127.0.0.1", int(port)


_LARGEST = sys.float_info.max
_BARE = {  # what a plain type means in the schema
    str: Annotated[str, Setting.text],
    bool: Annotated[bool, _flag],
    int: Annotated[int, _whole, Meta(ge=1, lt=2**62, description="a whole number from 1 up")],
    float: Annotated[float, _number, Meta(ge=-_LARGEST, le=_LARGEST, description="a finite number")],
}
Distinct = Annotated[list[T], "distinct"]
CountOrZero = Annotated[int, _whole, Meta(ge=0, lt=2**62, description="a whole number from 0 up")]
NotNegative = Annotated[float, _number, Meta(ge=0, description="a number from 0 up")]
Share = Annotated[float, _number, Meta(ge=0, le=1, description="a number from 0 to 1")]
Level = Annotated[float, _number, Meta(gt=0, lt=1, description="a level between 0 and 1, such as 0.95")]
Drop = Annotated[float, _number, Meta(ge=0, lt=1, description="a number from 0 to below 1, such as 0.01")]
Budget = Annotated[int, _whole, Meta(ge=1000, lt=2**62, description="a number of events from 1000 up")]
GroupValue = Annotated[str | None, lambda it: plain_text(it.text()) if it.is_set else None]
Threshold = Annotated[float | dict[str, float], _threshold]
Grid = Annotated[list[float], _grid]
Beta = Annotated[str, lambda it: repr(abs(read(it, NotNegative))).removesuffix(".0")]
Label = Annotated[str, lambda it: _label(it.text())]
Metric = Annotated[str, lambda it: it.text().lower().replace(".", "_")]  # f0.5 is the key f0_5
ZeroDivision = Annotated[str, _zero_division]
Duration = Annotated[str, _duration]
DurationOrZero = Annotated[str, lambda it: _duration(it, allow_zero=True)]
Every = Annotated[int | str, _every]
Window = Annotated[str, _window]
WindowName = Annotated[str, _window_name]
Log = Annotated[Pattern, _log]
Output = Annotated[str, _output]
File = Annotated[str, _file]
Zone = Annotated[str, _zone]
TimeFormat = Annotated[str, _time_format]
Separator = Annotated[str, _separator]
Delimiter = Annotated[str, _delimiter]
Where = dict[str, Annotated[list[str], _allowed]]
NewLabels = Annotated[dict[str, str | None], _new_labels]
LabelOrLabels = Annotated[str | list[str], _label_or_labels]
NameOrNames = Annotated[str | list[str], _name_or_names]
Escape = Annotated[str, _escape]
Secret = Annotated[secrets.Secret, lambda it: secrets.Secret(it)]
Notify = Annotated[secrets.Secret, notify.read_entry]
Address = Annotated[tuple[str, int], _address]
