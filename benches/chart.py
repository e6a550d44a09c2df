"""Draws ratios as bars that start at 1x, on a scale of logarithms, since they run from below 1 to over 100."""

import math
from html import escape
from typing import NamedTuple

MARGIN, LEFT, WIDTH, TOP, ROW = 14, 390, 400, 62, 26
FASTER, SLOWER, GREY = "#1f5c99", "#c2571a", "#666"
TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


class Bar(NamedTuple):
    job: str
    peer: str
    ratio: float
    label: str


def draw(title: str, bars: list[Bar]) -> str:
    ratios = [1, *(bar.ratio for bar in bars)]
    low, high, bottom = min(ratios) / 1.1, max(ratios) * 1.1, TOP + ROW * len(bars)

    def x_of(ratio: float) -> int:
        return round(LEFT + WIDTH * math.log(ratio / low) / math.log(high / low))

    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{MARGIN}" y="26" font-size="15" font-weight="bold">{escape(title)}</text>',
    ]
    for tick in (tick for tick in TICKS if low <= tick <= high):
        x, colour = x_of(tick), "#333" if tick == 1 else "#e4e4e4"
        shapes.append(f'<line x1="{x}" x2="{x}" y1="{TOP - 6}" y2="{bottom - 2}" stroke="{colour}"/>')
        shapes.append(f'<text x="{x}" y="{TOP - 11}" fill="{GREY}" font-size="11" text-anchor="middle">{tick}x</text>')
    for row, bar in enumerate(bars):
        y, (start, end) = TOP + ROW * row, sorted([x_of(1), x_of(bar.ratio)])
        colour = FASTER if bar.ratio >= 1 else SLOWER
        shapes.append(f'<text x="{MARGIN}" y="{y + 14}">{escape(bar.job)}</text>')
        shapes.append(f'<text x="{LEFT - 10}" y="{y + 14}" fill="{GREY}" text-anchor="end">{escape(bar.peer)}</text>')
        shapes.append(f'<rect x="{start}" y="{y}" width="{max(end - start, 1)}" height="18" fill="{colour}"/>')
        shapes.append(f'<text x="{end + 6}" y="{y + 14}" font-weight="bold">{bar.label}</text>')
    size = f'width="{LEFT + WIDTH + 50}" height="{bottom + 8}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *shapes, "</svg>\n"])
