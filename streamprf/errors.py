"""Failures that the user can mend. The command prints them without a traceback."""

REPLACES_OUTPUTS = "which would replace a run's outputs"  # ends all advice to start a new state


class UserError(ValueError):
    """An input, output or state cannot be used."""

    exit_status = 1


class StoreError(Exception):
    """A store fails or refuses. It is no `UserError`, which a reader may take for a fault of the file."""

    exit_status = 1


class ConfigError(UserError):
    """The config or the command line is wrong."""

    exit_status = 2
