"""A picture, and the style that all share."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from fraud_assets.models.wording import dollars
from fraud_assets.report.words import spaced

BLUE, ORANGE, GREY = "#1f5fa8", "#d1620a", "#9aa5b1"
PERCENT = FuncFormatter(lambda value, _: f"{value * 100:.3g}%")
NUMBER = FuncFormatter(lambda value, _: dollars(float(value)).replace("$", "") if abs(value) >= 100 else f"{value:.3g}")
_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # a fixed place spares measuring every label
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "xtick.color": "#52606d",
    "ytick.color": "#52606d",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # users' names may hold dollar signs
    "svg.hashsalt": "fraud-assets",
}


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str
    draw: Callable[[Figure, Any], None]
    data: Any  # plain lists and dicts: all that `draw` sees, so the picture is drawn again only when they change
    wide: bool = False
    height: float = 3.6  # inches

    def save(self, path: Path) -> None:
        with mpl.rc_context(), warnings.catch_warnings():
            mpl.rcdefaults()
            mpl.rcParams.update(_STYLE)  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure((11 if self.wide else 5.4, self.height))
            self.draw(figure, self.data)
            figure.savefig(path, dpi=150, metadata={"Date": None})


def panels(figure: Figure, count: int = 1, across: int = 1, left: float = 0.7, bottom: float = 0.55) -> list[Axes]:
    """Margins are given in inches, because working them out takes longer than drawing."""
    (width, height), down = figure.get_size_inches(), -(-count // across)
    cell_width, cell_height, top = width / across, height / down, 0.3 if across > 1 else 0.15
    size = (cell_width - left - 0.2) / width, (cell_height - bottom - top) / height
    axes = []
    for number in range(count):
        row, column = divmod(number, across)
        corner = (column * cell_width + left) / width, ((down - row - 1) * cell_height + bottom) / height
        axes.append(figure.add_axes((*corner, *size)))
        for axis in (axes[-1].xaxis, axes[-1].yaxis):
            axis.set_major_locator(MaxNLocator(5 if across == 1 else 3, steps=[1, 2, 2.5, 5, 10]))
        axes[-1].xaxis.set_label_coords(0.5, -0.3 / (size[1] * height))
        axes[-1].yaxis.set_label_coords((0.2 - left) / (size[0] * width), 0.5)
    return axes


def bars(axes: Axes, names: list[str], values: list[float], labels: list[str], colour: str | list[str] = BLUE) -> None:
    """Lying down, the first on top, each with its value."""
    axes.barh(range(len(values)), values, 0.7, color=colour)
    width = 1.25 * max(values) or 1
    for row, (value, label) in enumerate(zip(values, labels, strict=True)):
        axes.text(value + width / 100, row, label, va="center", fontsize=8)
    axes.set(ylim=(len(values) - 0.4, -0.6), xlim=(0, width))
    name_rows(axes, names)


def name_rows(axes: Axes, names: Sequence[str], size: int = 9) -> None:
    """In place of the axis, whose ticks cost more to make than all else in a picture."""
    axes.set_axis_off()
    for row, name in enumerate(names):
        axes.text(-0.015, row, name, transform=axes.get_yaxis_transform(), ha="right", va="center", fontsize=size)


def short(name: str, most: int = 32) -> str:
    words = spaced(" ".join(name.split()))
    return words if len(words) <= most else words[: most - 1] + "…"
