"""Pictures as plain SVG, which takes milliseconds where a plotting library takes seconds. Lengths are in pixels."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from fraud_assets.models.wording import dollars
from fraud_assets.report.folder import PICTURE_START
from fraud_assets.report.words import spaced

BLUE, ORANGE, GREY, INK, SOFT = "#1f5fa8", "#d1620a", "#9aa5b1", "#17212e", "#52606d"
NARROW, WIDE = 520, 1056
DASHED = "5 4"
_LEGEND_ROW = 17


@dataclass
class Drawing:
    width: int
    height: int
    parts: list[str] = field(default_factory=list)

    @property
    def svg(self) -> str:
        size = f'width="{self.width}" height="{self.height}" viewBox="0 0 {self.width} {self.height}"'
        style = f'font-family="Segoe UI, Roboto, Liberation Sans, sans-serif" font-size="12" fill="{INK}"'
        return "\n".join([f"{PICTURE_START} {size} {style}>", *self.parts, "</svg>"])

    def _add(self, tag: str, content: str = "", /, **attributes: object) -> None:
        written = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in attributes.items())
        self.parts.append(f"<{tag}{written}>{content}</{tag}>")

    def text(self, x: float, y: float, text: str, anchor: str = "middle", **style: object) -> None:
        """`y` is that of the text's middle."""
        content = escape("".join(filter(str.isprintable, text)))
        self._add("text", content, x=f"{x:.1f}", y=f"{y:.1f}", dy="0.35em", text_anchor=anchor, **style)

    def line(self, xs: Iterable[float], ys: Iterable[float], colour: str = GREY, **style: object) -> None:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True) if math.isfinite(x + y))
        self._add("polyline", points=points, **{"fill": "none", "stroke": colour, "stroke_linejoin": "round"} | style)

    def box(self, x: float, y: float, width: float, height: float, colour: str, **style: object) -> None:
        self._add("path", d=f"M{x:.1f} {y:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}z", fill=colour, **style)

    def dots(self, xs: np.ndarray, ys: np.ndarray, colour: str, size: float, **style: object) -> None:
        """One a pixel, however many fall on it."""
        pixels = np.unique(np.round(xs).astype(int) * self.height + np.round(ys).astype(int))
        path = "".join(f"M{pixel // self.height} {pixel % self.height}h0" for pixel in pixels.tolist())
        self._add("path", d=path, stroke=colour, stroke_width=size, stroke_linecap="round", **style)

    def legend(self, x: float, y: float, colours: dict[str, str]) -> None:
        for row, (name, colour) in enumerate(colours.items()):
            self.box(x, y + _LEGEND_ROW * row - 3, 14, 6, colour)
            self.text(x + 20, y + _LEGEND_ROW * row, name, "start", font_size=11)

    def bars(
        self,
        left: float,
        top: float,
        width: float,
        rows: Sequence[tuple[str, float, str]],
        colours: Sequence[str] = (BLUE,),
        pitch: int = 21,
    ) -> float:
        """Each row is a name, a value and its label. Gives the length of a bar for the value 1."""
        unit = 0.8 * width / (max(value for _, value, _ in rows) or 1)
        for number, (name, value, label) in enumerate(rows):
            middle = top + pitch * (number + 0.5)
            self.text(left - 6, middle, name, "end")
            self.box(left, middle - 0.35 * pitch, unit * value, 0.7 * pitch, colours[number % len(colours)])
            self.text(left + unit * value + 5, middle, label, "start", font_size=11)
        return unit


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str
    drawing: Drawing

    @property
    def wide(self) -> bool:
        return self.drawing.width > NARROW


def number(value: float) -> str:
    return dollars(float(value)).replace("$", "") if abs(value) >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    title: str = ""
    written: Callable[[float], str] | None = number  # None for an axis without ticks
    is_log: bool = False

    def shares(self, values: ArrayLike) -> np.ndarray:
        """From 0 at `low` to 1 at `high`."""
        scale = np.log10 if self.is_log else np.asarray
        low, high = scale(self.low), scale(self.high)
        return np.asarray((scale(np.asarray(values, float)) - low) / ((high - low) or 1))

    def labels(self, most: int) -> list[tuple[float, str]]:
        return [(tick, self.written(tick)) for tick in self.ticks(most)] if self.written else []

    def ticks(self, most: int) -> list[float]:
        """At round values."""
        if self.is_log:
            powers = range(math.ceil(math.log10(self.low)), math.floor(math.log10(self.high)) + 1)
            return [10.0**power for power in powers[:: len(powers) // (most + 1) + 1]] or [self.high]
        least = (self.high - self.low) / most or 1
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= least)
        return [step * n for n in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)]


@dataclass(frozen=True)
class Plot:
    """A pair of axes in a drawing. Its methods take values, not pixels."""

    drawing: Drawing
    left: float
    top: float
    width: float
    height: float
    across: Axis
    up: Axis

    def x(self, values: ArrayLike) -> np.ndarray:
        return self.left + self.width * self.across.shares(values)

    def y(self, values: ArrayLike) -> np.ndarray:
        return self.top + self.height * (1 - self.up.shares(values))

    def draw_axes(self, title: str = "") -> "Plot":
        drawing, left, bottom, middle = self.drawing, self.left, self.top + self.height, self.left + self.width / 2
        drawing.line([left, left, left + self.width], [self.top, bottom, bottom])
        for tick, text in self.across.labels(max(int(self.width // 60), 3)):
            drawing.line(self.x([tick, tick]), [bottom, bottom + 4])
            drawing.text(float(self.x(tick)), bottom + 14, text, fill=SOFT, font_size=11)
        for tick, text in self.up.labels(max(int(self.height // 45), 3)):
            drawing.line([left - 4, left], self.y([tick, tick]))
            drawing.text(left - 7, float(self.y(tick)), text, "end", fill=SOFT, font_size=11)
        drawing.text(middle, self.top - 12, title)
        drawing.text(middle, bottom + 34, self.across.title)
        drawing.text(self.height / 2 - bottom, left - 56, self.up.title, transform="rotate(-90)")
        return self

    def line(self, xs: ArrayLike, ys: ArrayLike, colour: str = GREY, **style: object) -> None:
        self.drawing.line(self.x(xs), self.y(ys), colour, **style)

    def dots(self, xs: ArrayLike, ys: ArrayLike, colour: str, size: float, **style: object) -> None:
        self.drawing.dots(self.x(xs), self.y(ys), colour, size, **style)

    def steps(self, edges: ArrayLike, heights: ArrayLike, colour: str, **style: object) -> None:
        """The outline of a histogram."""
        self.line(np.repeat(edges, 2), np.r_[0, np.repeat(heights, 2), 0], colour, **style)


def short(name: str, most: int = 32) -> str:
    words = spaced(" ".join(name.split()))
    return words if len(words) <= most else words[: most - 1] + "…"
