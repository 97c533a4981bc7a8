"""Nothing of the user's is destroyed: refuse a run whose files collide."""

import os
from contextlib import suppress
from itertools import combinations, product

from streamprf.config.config import Config
from streamprf.errors import ConfigError, UserError
from streamprf.runner import locks
from streamprf.sinks.ownership import statuses
from streamprf.sources.files.names import parse_name
from streamprf.sources.files.patterns import Pattern, is_below
from streamprf.state.released import join_file


def same_file(one: str, other: str) -> bool:
    if os.path.realpath(one) == os.path.realpath(other):
        return True
    with suppress(OSError):  # either may be missing, or be rotated away meanwhile
        return os.path.isfile(one) and os.path.samefile(one, other)
    return False


def check_inputs(config: Config) -> None:
    if not config.predictions.patterns:
        raise ConfigError(
            "there is no log to read; name one on the command line or in input.paths, or - for standard input"
        )
    if config.truth and all(any(each.text == "-" for each in side.patterns) for side in config.sides):
        raise ConfigError("input.paths and truth.paths both name standard input; give one of them a file")
    patterns = [pattern for side in config.sides for pattern in side.patterns if not pattern.scheme]
    for pattern, (key, path) in product(patterns, _own_files(config)):
        if (
            pattern.is_folder
            and path != "-"
            and is_below(os.path.realpath(pattern.path), os.path.realpath(path))
        ):
            raise ConfigError(
                f"{path} ({key}) would be read as input, since {pattern.text} is a folder that holds it; "
                "keep it elsewhere, or begin its name with _"
            )
    for pattern in patterns:
        _check_unread(pattern, [(key, path) for key, path in _written(config) if path != "-"])


def _check_unread(pattern: Pattern, written: list[tuple[str, str]]) -> None:
    """An input may name a file by its path, as a rotated copy, or through a link."""
    looks = pattern.text != "-" and statuses(path for _, path in written)  # looking is dear
    inputs = {(each.st_dev, each.st_ino) for each in pattern.look(keep=True).values()} if looks else set()
    for key, path in written:
        if pattern.text == "-" and same_file(path, "/dev/stdin"):
            raise ConfigError(f"{path} ({key}) is standard input; write it elsewhere")
        is_linked = any((each.st_dev, each.st_ino) in inputs for each in statuses([path]))
        if is_linked or any(map(pattern.matches, (path, os.path.realpath(path), parse_name(path).base))):
            raise ConfigError(f"{path} ({key}) would be read as input by {pattern.text}; write it elsewhere")


def check_outputs(config: Config) -> None:
    for (key, path), (other, its_path) in combinations(_own_files(config), 2):
        if same_file(path, its_path) and path != os.devnull:
            raise ConfigError(f"{path} is named twice, by {key} and {other}; give each a path of its own")
    for each in config.state, *config.outputs, config.rejects:
        if each and each != "-":
            check_writable(each)


def check_writable(path: str) -> None:
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise UserError(f"cannot write {path}: it is a folder; name a file in it")
    if not os.path.exists(path) and not os.path.isdir(folder):
        raise UserError(f"cannot write {path}: the folder {folder} does not exist; make it first")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise UserError(f"cannot write {path}: permission denied")


def _written(config: Config) -> list[tuple[str, str]]:
    """Each path that a run writes, with what names it."""
    written = [("outputs", path) for path in config.outputs]
    if config.rejects:
        written.append(("input.rejects", config.rejects))
    if config.state:
        written += [("state", config.state), ("the state's lock", locks.path_of(config.state))]
    if config.state and config.plan.joined:
        written.append(("the state's join file", join_file.path_of(config.state)))
    return written


def _own_files(config: Config) -> list[tuple[str, str]]:
    return [*_written(config), ("the config", config.file)] if config.file else _written(config)
