"""logfmt as Go's slog writes it."""

import pytest

from tests.support import cells


@pytest.mark.parametrize(
    ("line", "columns"),
    [
        ('"user name"="a b" y_true={} y_pred={}', {}),
        ('"y true"={} "y pred"={} "a=b"=c', {}),
        ("req.id=7 req.y_true={} req.model.y_pred={}", {}),
        ('"my req.label"={} "my req.prediction"={}', {}),
        ('req.gold={} "req.the \\"guess\\""={}', {"y_true": "req.gold", "y_pred": 'req.the "guess"'}),
    ],
)
def test_keys_may_be_quoted_or_grouped(folder, line, columns):
    prefix = 'time=2025-03-01T10:00:00.000Z level=INFO msg="scored ok" '
    log = "".join(prefix + line.format(*pair) + "\n" for pair in ((1, 1), (1, 0), (1, 0)))
    result = folder.read(log, columns=columns)
    assert (cells(result.last), "warning" in result.said) == ((1, 0, 2, 0), False)
