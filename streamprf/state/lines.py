"""Checksummed lines. Each checksum continues the one before, so that no line can go missing unseen."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from streamprf.state.changes import plain


class Lines(NamedTuple):
    """Lines of the form `{"<checksum>":1234,"<content>":...}`, where the fields give these two names."""

    checksum: str
    content: str

    def encode(self, content: Any, previous: int) -> tuple[bytes, int]:
        """A line, and its checksum."""
        text = json.dumps(
            content, separators=(",", ":"), allow_nan=False, check_circular=False, default=plain
        )
        checksum = zlib.crc32(text.encode(), previous)
        return f'{{"{self.checksum}":{checksum},"{self.content}":{text}}}\n'.encode(), checksum

    def decode(self, lines: Iterable[bytes], previous: int) -> Iterator[Any]:
        """The content of each line that has ended. Raises ValueError for damage."""
        for number, line in enumerate(filter(bytes.strip, lines), 1):
            if not line.endswith(b"\n"):
                self._check_unfinished(line, previous)
            elif found := self._sound(line, previous):
                content, previous = found
                yield json.loads(content)
            else:
                raise ValueError(f"the checksum of its commit {number} does not match")

    def split(self, line: bytes) -> tuple[bytes, int] | None:
        """A line's content, and the checksum that it claims."""
        form = rf'\{{"{self.checksum}":(\d{{1,10}}),"{self.content}":(.*)\}}\r?\n'
        found = re.fullmatch(form.encode(), line)
        return (found[2], int(found[1])) if found else None

    def _sound(self, line: bytes, previous: int) -> tuple[bytes, int] | None:
        found = self.split(line)
        return found if found and found[1] == zlib.crc32(found[0], previous) else None

    def _check_unfinished(self, line: bytes, previous: int) -> None:
        """A crash leaves the start of a line, and a power cut perhaps zeros after it."""
        start = f'{{"{self.checksum}":'.encode()
        is_a_start = start.startswith(line.partition(b"\0")[0].strip()[: len(start)])
        has_damaged_end = self._sound(line.rstrip(b"\0")[:-1] + b"\n", previous)
        if has_damaged_end or not is_a_start:
            raise ValueError("its last line is damaged")
