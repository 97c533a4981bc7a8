"""Tell the user about one side's logs: the columns chosen, the rows rejected, the columns missing."""

import os
import re
import time
from collections.abc import Iterable

from streamprf.decode.formats.headers import locate
from streamprf.decode.roles import GROUP, WHERE
from streamprf.decode.rows import Reading
from streamprf.decode.rules import Rules
from streamprf.decode.steps.constants import constant_roles, partition_columns
from streamprf.decode.steps.selection import MOST_OFFERED, OTHER_COLUMN, SELECTED
from streamprf.errors import UserError
from streamprf.sinks.terminal import Terminal
from streamprf.state.format import Layout
from streamprf.text import printable, quote, suggest

_FIRST_WARNINGS = 10
_WARNING_GAP = 10.0  # seconds, after those
_ENOUGH_ROWS = 1000  # for a follow to judge its columns by
_ENOUGH_IGNORED = 100  # for a follow to say that `where` has selected nothing
_BINARY = re.compile(r"[\x00-\x08]")


def shown(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)


def unit(name: str) -> str:
    """What an input's records are numbered by."""
    return "offset" if name.startswith("kafka://") else "line"


def absence(name: str) -> str:
    """What to say of an input that does not exist."""
    if name.startswith("kafka://"):
        return f"{name}: no such topic or partition; check the path"
    cause = "no such object, and none below it" if "://" in name else "no such file"
    return f"{shown(name)}: {cause}; check the path"


def no_time_column(file: str) -> UserError:
    return UserError(
        f"{shown(file)} has no column with a usual name for time, which time windows and a duration "
        "for every need in a finished file; set columns.time, or count events instead"
    )


class Diagnostics:
    def __init__(self, rules: Rules, seen: Iterable[str], terminal: Terminal, *, quiet: bool = False) -> None:
        """`quiet` leaves it to the caller to tell of the choice of columns and of rejected rows."""
        self._quiet, self._next_reminder = quiet, _ENOUGH_IGNORED
        self._is_binary: dict[str, bool] = {}  # for each file; never once a row of it could be read
        self._rules, self._wanted, self._terminal = rules, rules.wanted, terminal
        self.seen = set(seen)
        self.rows = self.rejected = self.ignored = 0  # in this run
        self._offered: set[tuple[str, str]] = set()  # some columns and values that `where` met
        self.first_reject: str | None = None
        self._names: dict[str, None] = {}
        self._choices: list[dict[str, str]] = []
        self._has_header = False
        self._file = ""
        self._with_truth: str | None = None  # the last file in which a row had the truth's key
        self._without_truth: list[str] = []  # the first few in which none had
        self._warned, self._unsaid, self._last_warning = 0, 0, 0.0

    def take(self, file: str, layout: Layout | None, reading: Reading) -> None:
        self.seen |= reading.seen
        self.rows += reading.rows
        self.ignored += reading.ignored
        if len(self._offered) < MOST_OFFERED:
            self._offered |= reading.offered
        if reading.rows > reading.rejected:
            self._is_binary[file] = False
        elif reading.rejects and (first := reading.rejects[0]).line == 1:
            self._is_binary.setdefault(file, bool(_BINARY.search(first.text)))
        if reading.rows and layout and not layout.header:
            self._note_truth(file, "y_true" in reading.seen)
        if reading.names:
            self._names, self._file = dict.fromkeys(reading.names), file
        for notice in reading.notices:
            self._terminal.warn_once(f"{shown(file)}: {notice}")
        if layout is not None:
            self._has_header = bool(layout.header)
            self._tell_choice(file, layout)
            if reading.names and layout.header:
                self._check_header(file, layout)
        if reading.rejects and not self._quiet:
            self._warn_of_rejects(file, reading)

    def missing(self) -> str | None:
        """What to say of the first column that is needed, and that no row has had."""
        wanted = self._wanted
        place = f" of {shown(self._file)}" if self._file else ""
        if self._rules.where and SELECTED not in self.seen:
            return self._nothing_selected() if self._must_select() else None
        if not self.rows or not (self._names or self.seen):
            return None
        for role, name in wanted.named.items():
            if role not in self.seen:
                mend = suggest(name, self._names) if self._names else "check its spelling"
                return f"no row{place} has the column {quote(name)} ({wanted.key(role)}); {mend}"
        for role in self._lacking(self.seen):
            names = ", ".join(map(printable, list(self._names)[:30]))
            mend = f"set {wanted.key(role)} to one of: {names}"
            if role == "y_true" and self._rules.side == "input":
                mend += ". For labels in another log, see truth; for none at all, metrics: [flagged_share]"
            return f"no column{place} has a usual name for {role}; {mend}"
        return None

    def _lacking(self, roles: Iterable[str]) -> list[str]:
        return list(filter(self._wanted.needs, self._wanted.unfilled(roles)))

    def _must_select(self) -> bool:
        """Labels may yet come, so in their log only a header without a column of `where` is a mistake."""
        lacks_column = any(WHERE + name not in self.seen for name in self._rules.where)
        return self._rules.side == "input" or (lacks_column and self._has_header)

    def _nothing_selected(self) -> str | None:
        where = self._rules.where
        if not self.ignored or SELECTED in self.seen:
            return None
        causes = []
        for name, allowed in where.items():
            values = self._offered_for(name)
            if WHERE + name not in self.seen:
                columns = self._offered_for(OTHER_COLUMN) or list(self._names)
                mend = suggest(name, columns) if columns else "check its spelling"
                causes.append(f"no record has the column {quote(name)}; {mend}")
            elif values and set(values).isdisjoint(allowed):
                causes.append(
                    f"{quote(name)} is never {' or '.join(map(quote, allowed))}; "
                    f"its values include {', '.join(map(quote, values[:10]))}"
                )
        cause = causes[0] if causes else "no record has an allowed value in each of its columns"
        key = self._wanted.key(WHERE + next(iter(where)))
        return f"{key} selects none of the {self.ignored:,} lines read: {cause}"

    def _offered_for(self, name: str) -> list[str]:
        return sorted(value for column, value in self._offered if column == name)

    def unreadable_file(self) -> str | None:
        """What to say of the first file that is not text. It may hold far more rows than were rejected."""
        for file in filter(self._is_binary.get, self._is_binary):
            return (
                f"{shown(file)} is in no format that can be read; "
                "export it as CSV, JSON Lines or Parquet, or leave it out"
            )
        return None

    def check_following(self) -> None:
        """A follow has no end to wait for. A header settles it; so do many rows, except for the truth."""
        if self._rules.where and SELECTED not in self.seen:  # a service may log much before its first request
            if self._next_reminder <= self.ignored and (problem := self._nothing_selected()):
                self._next_reminder = 10 * self.ignored
                self._terminal.warn(f"so far, {problem}")
        elif problem := self.missing():
            roles = {*self._wanted.named, *self._lacking(self.seen)} - self.seen
            if self._has_header or (self.rows >= _ENOUGH_ROWS and roles != {"y_true"}):
                raise UserError(problem)
            self._terminal.warn_once(f"so far, {problem}")

    def finish(self) -> None:
        for problem in filter(None, (self._nothing_selected(), self.unreadable_file())):
            self._terminal.warn(problem)
        for file in self._without_truth if "y_true" in self.seen else ():
            self._terminal.warn(f"the rows read from {shown(file)} have no y_true; see columns.y_true")
        if self._unsaid:
            self._terminal.warn(
                f"{self.rejected:,} rows were rejected in all; input.rejects keeps each with its reason"
            )

    def _note_truth(self, file: str, has_it: bool) -> None:
        """Rows without the key are merely unlabelled, but a whole file of them may call it something else."""
        files = self._without_truth
        if has_it:
            self._with_truth, self._without_truth = file, [each for each in files if each != file]
        elif file != self._with_truth and file not in files and len(files) < _FIRST_WARNINGS:
            files.append(file)

    def _tell_choice(self, file: str, layout: Layout) -> None:
        if layout.columns in self._choices:
            return
        self._choices.append(layout.columns)
        chosen = [
            f"{role} is {quote(name)}" for role, name in layout.columns.items() if role in self._wanted.sought
        ]
        if chosen and not self._quiet:
            self._terminal.say(f"{shown(file)}: {', '.join(chosen)}")

    def _check_header(self, file: str, layout: Layout) -> None:
        """One file of many may lack a column, which no later check would notice."""
        absent = [role for role, name in self._wanted.named.items() if not locate(name, layout.header)]
        given = constant_roles(partition_columns(file), self._wanted)
        absent = [role for role in absent if role not in given]
        for role in absent + self._lacking(layout.columns):
            name = role.removeprefix(GROUP).removeprefix(WHERE)
            self._terminal.warn(f"{shown(file)} has no column for {name}; see {self._wanted.key(role)}")

    def _warn_of_rejects(self, file: str, reading: Reading) -> None:
        self.rejected += reading.rejected
        is_time = time.monotonic() - self._last_warning > _WARNING_GAP
        room = max(_FIRST_WARNINGS - self._warned, 1 if is_time else 0)
        for reject in reading.rejects[:room]:
            message = f"{shown(file)}, {unit(file)} {reject.line}: {reject.reason}"
            self.first_reject = self.first_reject or message
            self._terminal.warn(
                f"rejected {message}" + (f" ({self.rejected:,} so far)" if self._unsaid else "")
            )
            self._warned, self._last_warning = self._warned + 1, time.monotonic()
        self._unsaid += reading.rejected - len(reading.rejects[:room])
