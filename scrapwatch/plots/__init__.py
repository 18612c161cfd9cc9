"""Functions that return a matplotlib Figure. None touches pyplot, so they need no display and share no state."""

import warnings
from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from scrapwatch.errors import UsageError
from scrapwatch.output import check_target

# Okabe and Ito's colours, which colour-blind readers can tell apart, with grey in place of their faint yellow.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#888888")
DOTS_PER_INCH = 150


def literal(name: str) -> str:
    """A user's name as matplotlib must be given it, or it would read "$5 to $9" as a formula."""
    return name.replace("$", r"\$")


def check_plot_path(path: Path) -> None:
    """Raises UsageError. Call it before long work, whose result would otherwise be lost."""
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise UsageError(f"cannot tell a picture format from the name {path.name!r}; end it in .png, .svg or .pdf")
    check_target(path)


def save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        # Letters that the font lacks are drawn as boxes, which says as much as a warning for each.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, dpi=DOTS_PER_INCH)
