"""One HTML page about a run, for a reader who has no terminal."""

try:
    import jinja2  # noqa: F401
except ImportError as error:
    raise ImportError(
        f'a report needs Jinja ({error}); in a checkout of streamprf, run: pip install ".[plot]"',
        name=error.name,
    ) from error
