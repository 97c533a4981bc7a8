"""Write a figure to a picture file."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from streamprf.errors import ConfigError, UserError
from streamprf.plot.canvas import DPI
from streamprf.state.atomic import replace_file
from streamprf.text import printable


def picture_format(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise ConfigError(f"{printable(path)} names no picture format; end it in .png, .svg or .pdf")
    return suffix[1:]


def write_picture(figure: Figure, path: Path) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=picture_format(path), dpi=DPI)
    try:
        replace_file(path, buffer.getvalue())
    except OSError as error:
        raise UserError(
            f"cannot write {printable(path)}: {error.strerror}; name a file in a folder that you can write to"
        ) from error
