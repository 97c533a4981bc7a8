"""Text for a chat room, in which nothing acts as markup, a link or a mention."""

import html
import re

from streamprf.config.schema import SECTIONS
from streamprf.text import printable

_ACTIVE = re.compile(
    r"""
      [*~`@\#|\[\]]                  # emphasis, code, mentions, channels, spoilers and links
    | (?<![^\W_])_ | _(?![^\W_])     # italics; inside a word an underscore does nothing
    | :(?=//) | \.(?=[^\W\d_]{2})    # a URL or a bare domain, which would become a link
    | :(?!\d\d:)(?=[\w+-]+:)         # an :emoji:, but not a time of day
    """,
    re.VERBOSE,
)
# A page may name a key to set, which must survive being pasted.
_KEYS = {f"{section}.{key}" for section, keys in SECTIONS.items() for key in keys}
_TO_FULL_WIDTH = 0xFEE0  # added to an ASCII character, it gives that character's full-width twin


def for_chat(text: str) -> str:
    """Slack has escapes for `&`, `<` and `>` only, so other active characters give way to look-alikes.

    >>> for_chat("us_east at 10:00:00 <!here>")
    'us_east at 10:00:00 &lt;!here&gt;'
    >>> for_chat("@here") == "\N{FULLWIDTH COMMERCIAL AT}here"
    True
    >>> for_chat("raise input.max_rejected")
    'raise input.max_rejected'
    """
    words = printable(text).split(" ")
    inert = (word if word.rstrip(",:;") in _KEYS else _ACTIVE.sub(_twin, word) for word in words)
    return html.escape(" ".join(inert), quote=False)


def _twin(found: re.Match[str]) -> str:
    return chr(ord(found[0]) + _TO_FULL_WIDTH)
