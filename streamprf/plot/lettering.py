"""Labels and numbers as a picture shows them. Text from a log stays text."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache

from matplotlib import font_manager, rcParams
from matplotlib.figure import Figure
from matplotlib.text import Text

from streamprf.measures.comparison import gain_key, is_gain
from streamprf.measures.table import beta_in
from streamprf.text import printable

# Fonts to try, if installed, for scripts that Matplotlib's own lacks, such as Chinese, Japanese and Korean.
_FALLBACKS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
)
_SPELLINGS = {
    "mcc": "MCC",
    "roc_auc": "ROC AUC",
    "jaccard": "Jaccard",
    "brier": "Brier score",
    "best_fbeta": "best F-beta",
}


def legible(value: object, width: int = 28) -> str:
    r"""Spell out what no font can draw, and cut the middle from what is too long.

    >>> print(legible("a\tb"), legible("models/fraud/2026/v12", 12))
    a\tb models…6/v12
    """
    text = printable(value) or '""'
    if not text.isascii():
        known = _glyphs(_families())
        text = "".join(char if ord(char) in known else ascii(char)[1:-1] for char in text)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"


def distinct(values: Iterable[object], width: int = 28) -> list[str]:
    """Legible names, numbered where they would look alike.

    >>> distinct([1, "1", "b"])
    ['1 (1)', '1 (2)', 'b']
    """
    names = [legible(value, width) for value in values]
    uses, seen = Counter(names), Counter[str]()
    for index, name in enumerate(names):
        if uses[name] > 1:
            seen[name] += 1
            names[index] = f"{name} ({seen[name]})"
    return names


def keep_literal(figure: Figure) -> Figure:
    """The last step of every figure: none of its text is read as mathtext or TeX."""
    usual = _glyphs(tuple(rcParams["font.family"]))
    for text in figure.findobj(Text):
        text.set_parse_math(False)
        text.set_usetex(False)
        if not usual.issuperset(map(ord, text.get_text().replace("\n", ""))):
            text.set_fontfamily(_families())
    return figure


def inches(names: Iterable[str], size: float) -> float:
    """About how wide the widest name is."""
    ems = (sum(0.62 if char.isascii() and char not in "MWmw@" else 1 for char in name) for name in names)
    return max(ems, default=0) * size / 72


def count(value: float) -> str:
    """
    >>> count(1234567), count(1234.56), count(0.12345), count(10**400)
    ('1,234,567', '1,235', '0.123', '1.00e+400')
    """
    if value >= 1e12:
        return f"{Decimal(value):.2e}"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def brief(value: float) -> str:
    """A count for a small cell.

    >>> brief(999), brief(1234), brief(56789), brief(999_999), brief(0.001)
    ('999', '1.2k', '57k', '1M', '<.01')
    """
    if 0 < value < 0.01:
        return "<.01"
    for power, unit in enumerate(("", "k", "M", "G", "T")):
        if value < 999.5 * 1000**power:
            scaled = value / 1000**power
            return (
                f"{scaled:.0f}{unit}" if scaled >= 10 else f"{round(scaled, 1 if scaled >= 1 else 2):g}{unit}"
            )
    return f"{Decimal(value):.0e}".replace("+", "")


def events(n: float) -> str:
    return "1 event" if n == 1 else f"{count(n)} events"


def score(value: float, digits: int = 3) -> str:
    return "n/a" if math.isnan(value) else f"{value:.{digits}f}"


def f_name(beta: float) -> str:
    return "F∞" if beta == math.inf else f"F{float(beta):g}"


def name_of(key: str) -> str:
    """A line's key, as it is written inside a sentence.

    >>> name_of("roc_auc"), name_of("balanced_accuracy"), name_of("f0_5_gain")
    ('ROC AUC', 'balanced accuracy', 'F0.5 gain')
    """
    if is_gain(key):
        return f"{name_of(key.removesuffix(gain_key('')))} gain"
    beta = beta_in(key)
    return _SPELLINGS.get(key, key.replace("_", " ")) if beta is None else f_name(beta)


def listed(names: Sequence[str]) -> str:
    """
    >>> listed(["recall", "F1", "accuracy"])
    'recall, F1 and accuracy'
    """
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _families() -> tuple[str, ...]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return *rcParams["font.family"], "DejaVu Sans", *(name for name in _FALLBACKS if name in installed)


@lru_cache(maxsize=4)
def _glyphs(families: tuple[str, ...]) -> frozenset[int]:
    paths = (font_manager.findfont(font_manager.FontProperties(family=[name])) for name in families)
    return frozenset(code for path in paths for code in font_manager.get_font(path).get_charmap())
