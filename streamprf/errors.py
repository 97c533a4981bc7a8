"""Failures that the user can mend. The command prints them without a traceback."""


class UserError(ValueError):
    """An input, output or state cannot be used."""

    exit_status = 1


class ConfigError(UserError):
    """The config or the command line is wrong."""

    exit_status = 2
