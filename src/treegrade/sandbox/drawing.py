"""Shows a figure with one draw. Jupyter draws it up to three times: for a screen, to measure it, and to keep."""

import base64
import io
import sys
from collections.abc import Iterator
from typing import Any

MARGIN = 1.2, 0.6  # Inches beside and above the figure, for legends and labels that stick out.
PAD = 0.1  # Inches left around the ink, as in Jupyter.


def draw_once() -> None:
    """From now on, this is how IPython makes a figure's PNG."""
    from IPython.core import pylabtools

    standard = pylabtools.print_figure

    def print_figure(fig: Any, fmt: str = "png", bbox_inches: Any = "tight", base64: bool = False, **more: Any) -> Any:
        is_usual = (fmt, bbox_inches, base64, more) == ("png", "tight", True, {})
        return (is_usual and _cropped(fig)) or standard(fig, fmt, bbox_inches, base64, **more)

    pylabtools.print_figure = print_figure


def stop_redrawing() -> None:
    """pyplot would also draw each open figure after every cell, for a screen that is not there."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.uninstall_repl_displayhook()


def _cropped(figure: Any) -> str | None:
    """The figure drawn on a larger sheet, and cut to its ink. None if it is empty, or the sheet was too small."""
    import numpy as np
    from matplotlib import rc_context
    from PIL import Image

    if not (figure.axes and hasattr(figure.canvas, "buffer_rgba")):
        return None
    sheet = figure.bbox_inches.padded(*MARGIN)
    colours = {"facecolor": figure.get_facecolor(), "edgecolor": figure.get_facecolor()}
    with rc_context({"text.hinting": "no_hinting"}):  # Fitting letters to pixels is a fifth of the work.
        figure.canvas.print_figure(_Discard(), format="raw", dpi=figure.dpi, bbox_inches=sheet, **colours)
    pixels = np.asarray(figure.canvas.buffer_rgba())
    packed = pixels.view(np.uint32)[..., 0]
    ink = packed != packed[1, 1]
    rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
    pad = round(PAD * figure.dpi)
    if not all(sheet.contains(*(point / figure.dpi)) for point in _outliers(figure)):
        return None
    if not len(rows) or min(rows[0], columns[0], len(ink) - rows[-1], ink.shape[1] - columns[-1]) <= pad:
        return None
    picture = Image.fromarray(pixels[rows[0] - pad : rows[-1] + pad + 1, columns[0] - pad : columns[-1] + pad + 1])
    is_opaque = pixels[1, 1, 3] == 255
    (picture.convert("RGB") if is_opaque else picture).save(file := io.BytesIO(), "png", compress_level=1)
    return base64.b64encode(file.getvalue()).decode()


def _outliers(figure: Any) -> Iterator[Any]:
    """Where the things are that may lie wholly off the sheet, and so leave no ink at its edge."""
    for legend in filter(None, (*figure.legends, *(axes.get_legend() for axes in figure.axes))):
        yield from legend.get_window_extent().get_points()
    for text in (*figure.texts, *(text for axes in figure.axes for text in (axes.title, *axes.texts))):
        yield text.get_transform().transform(text.get_unitless_position())


class _Discard(io.BytesIO):
    def write(self, data: Any) -> int:
        return 0
