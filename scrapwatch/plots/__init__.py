"""The pictures that commands write to files, as matplotlib figures. None touches pyplot, so they need no display.

Matplotlib is slow to load, so it is imported only once something is drawn.
"""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from scrapwatch.errors import UsageError
from scrapwatch.output import check_target

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart, with grey in place of their faint yellow.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#888888")
BLUE, BAD, GREY = COLOURS[0], COLOURS[3], COLOURS[-1]
DOTS_PER_INCH = 150


def new_figure(width_inches: float, height_inches: float) -> Figure:
    from matplotlib.figure import Figure

    return Figure((width_inches, height_inches), layout="constrained")


def one_chart(title: str, width_inches: float, height_inches: float = 5) -> tuple[Figure, Axes]:
    figure = new_figure(width_inches, height_inches)
    axes = figure.add_subplot(title=title, axisbelow=True)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def literal(name: str) -> str:
    """A user's name as matplotlib must be given it, or it would read "$5 to $9" as a formula."""
    return name.replace("$", r"\$")


def check_plot_path(path: Path) -> None:
    """Raises UsageError. Call it before long work, whose result would otherwise be lost."""
    from matplotlib.backend_bases import FigureCanvasBase

    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise UsageError(f"cannot tell a picture format from the name {path.name!r}; end it in .png, .svg or .pdf")
    check_target(path)


def save(figure: Figure, target: Path) -> None:
    with warnings.catch_warnings():
        # Letters that the font lacks are drawn as boxes, which says as much as a warning for each.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(target, dpi=DOTS_PER_INCH)
