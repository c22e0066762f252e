"""The gains and calibration charts."""

from collections.abc import Callable, Iterable, Iterator
from math import ceil

import numpy as np

from rulecraft.exporters.pictures.captions import GREY, class_colour
from rulecraft.exporters.pictures.drawing import FAINT, SMALL, TRACK, Svg, sheet, text
from rulecraft.review.ranking import Ranking
from rulecraft.support.listings import Listing

_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 10, 250, 200
_COLOUR = class_colour(1)
_MOST_POINTS = 400
_TICK_STEPS = (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)

# From shares to a place in the picture.
type Place = Callable[[float, float], str]


def gains_chart(ranking: Ranking) -> Svg:
    """The share of events caught, against the share of rows flagged."""
    steps = np.unique(np.linspace(0, len(ranking.scores) - 1, _MOST_POINTS).astype(int))
    points = [(0.0, 0.0), *zip(ranking.shares[steps], ranking.recalls[steps], strict=True)]

    def curve(place: Place) -> Iterator[str]:
        line = " ".join(place(x, y) for x, y in points)
        yield f'<polyline points="{line}" fill="none" stroke="{_COLOUR}" stroke-width="2"/>'

    return _chart("Gains", "rows flagged, from the likeliest", "events caught", 1.0, curve)


def calibration_chart(bands: Listing) -> Svg:
    """Each band's observed rate, with its interval, against its mean probability."""

    def dots(place: Place) -> Iterator[str]:
        names = ("predicted", "observed", "low", "high")
        for x, y, low, high in zip(*(bands[name] for name in names), strict=True):
            look = f'stroke="{_COLOUR}" stroke-linecap="round"'
            yield f'<path d="M{place(x, low)}L{place(x, high)}" {look}/>'
            yield f'<path d="M{place(x, y)}h0" {look} stroke-width="7"/>'

    most = max(*bands["predicted"], *bands["high"])
    return _chart("Calibration", "predicted", "observed", most, dots)


def _chart(
    title: str, across: str, up: str, most: float, draw: Callable[[Place], Iterable[str]]
) -> Svg:
    """Two axes of shares from 0 to a round number, and the diagonal."""
    step = next((step for step in _TICK_STEPS if 5 * step >= most), _TICK_STEPS[-1])
    n_steps = min(max(ceil(most / step), 1), 5)

    def at(x: float, y: float) -> tuple[float, float]:
        return _LEFT + _WIDTH * x / (step * n_steps), _TOP + _HEIGHT * (1 - y / (step * n_steps))

    def place(x: float, y: float) -> str:
        return "{:.1f},{:.1f}".format(*at(x, y))

    def label(x: float, y: float, words: str, anchor: str, more: str = "") -> str:
        return text(
            x, y, words, f' font-size="{SMALL}" fill="{FAINT}" text-anchor="{anchor}"{more}'
        )

    parts, end, bottom = [], step * n_steps, _TOP + _HEIGHT
    for tick in (step * i for i in range(n_steps + 1)):
        (x, y), percent = at(tick, tick), f"{100 * tick:.3g}%"
        grid = f"M{place(tick, 0)}L{place(tick, end)}M{place(0, tick)}L{place(end, tick)}"
        parts += [f'<path d="{grid}" stroke="{TRACK}"/>']
        parts += [label(x, bottom + 15, percent, "middle"), label(_LEFT - 6, y + 4, percent, "end")]
    parts += [
        f'<path d="M{place(0, 0)}L{place(end, end)}" stroke="{GREY}" stroke-dasharray="4 3"/>',
        label(_LEFT + _WIDTH / 2, bottom + 32, across, "middle"),
        label(-_TOP - _HEIGHT / 2, 12, up, "middle", ' transform="rotate(-90)"'),
        *draw(place),
    ]
    return sheet(f"{title} chart", _LEFT + _WIDTH + 20, bottom + 40, parts)
