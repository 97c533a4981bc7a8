"""Settings that may hold a secret. In these, `${NAME}` stands for an environment variable."""

import os
import re
from collections.abc import Sequence
from typing import NoReturn

from streamprf.config.nodes import Setting

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)


class Secret:
    """Text that only `reveal` gives, so that no message, log record or saved form holds it by accident."""

    def __init__(self, setting: Setting) -> None:
        self._setting, self.written = setting, setting.text()
        if "${" in _VARIABLE.sub("", self.written):
            self.fail("write a variable as ${NAME}, with only letters, digits and _ in the braces")
        self.variables = list(dict.fromkeys(_VARIABLE.findall(self.written)))

    def __repr__(self) -> str:
        return "<secret>"

    def reveal(self) -> str:
        """With the variables filled in. Their own text is taken as it is."""
        require_variables([self])
        return _VARIABLE.sub(lambda found: os.environ[found[1]], self.written)

    def fail(self, problem: str) -> NoReturn:
        """A `ConfigError` that names the place. The problem must not cite the value."""
        self._setting.fail(problem)


def require_variables(secrets: Sequence[Secret]) -> None:
    """Name all the missing variables at once."""
    missing = {name: each for each in secrets for name in each.variables if not os.environ.get(name)}
    if missing:
        names, first = ", ".join(missing), next(iter(missing.values()))
        first.fail(
            f"the environment variable {names} is unset or empty; set it"
            if len(missing) == 1
            else f"the environment variables {names} are unset or empty; set them"
        )
