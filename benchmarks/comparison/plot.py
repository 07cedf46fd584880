"""An SVG of two panels: the first row's times, and every row's speed-up over MPI."""

from __future__ import annotations

import math
from collections.abc import Callable
from html import escape

from .report import size_text
from .results import Result

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#882255", "#999933")
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 520, 440, 64, 490, 36, 330
Lines = dict[str, dict[int, float]]


def text(x: float, y: float, content: str, anchor: str = "middle", extra: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{extra}>{escape(content)}</text>'


def panel(title: str, lines: Lines, base: int, unit: str, label: Callable[[int], str] = size_text) -> list[str]:
    """Draws lines on logarithmic axes, with a tick at each power of the base."""
    sizes = sorted({size for line in lines.values() for size in line})
    levels = [math.log(value, base) for line in lines.values() for value in line.values()] + [0]
    low, high = math.floor(min(levels)), math.floor(max(levels)) + 1

    def x(size: int) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(size / sizes[0]) / math.log(sizes[-1] / sizes[0])

    def y(value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (math.log(value, base) - low) / (high - low)

    parts = [text((LEFT + RIGHT) / 2, 20, title, extra=' font-weight="bold" font-size="14"')]
    for tick in (float(base) ** power for power in range(low, high + 1)):
        colour = "#333" if unit and tick == 1 else "#ddd"
        parts.append(f'<path d="M{LEFT} {y(tick):.1f}H{RIGHT}" stroke="{colour}"/>')
        parts.append(text(LEFT - 6, y(tick) + 4, f"{tick:,.10g}{unit}", "end"))
    parts += [text(x(size), BOTTOM + 18, label(size)) for size in sizes[:: math.ceil(len(sizes) / 9)]]
    for i, (name, line) in enumerate(lines.items()):
        dashes = ' stroke-dasharray="5 3"' if i >= len(COLOURS) else ""
        stroke = f'fill="none" stroke="{COLOURS[i % len(COLOURS)]}" stroke-width="2"{dashes}'
        points = " ".join(f"{x(size):.1f},{y(value):.1f}" for size, value in line.items())
        key_x, key_y = LEFT + i % 3 * 145, BOTTOM + 42 + i // 3 * 16
        parts.append(f'<polyline points="{points}" {stroke}/><path d="M{key_x} {key_y - 4}h18" {stroke}/>')
        parts.append(text(key_x + 24, key_y, name, "start"))
    return parts


def svg(results: list[Result]) -> str:
    sweeps = [result for result in results if len(result.sizes) > 1]
    panels = []
    for first in sweeps[:1]:
        times = {name: {size: first.best(name, size) for size in first.sizes} for name in first.rounds}
        panels.append(panel(f"{first.title}: microseconds per call", times, 10, ""))
    ratios = {
        result.name: dict(zip(result.sizes, result.speed_ups(result.rivals)))
        for result in sweeps
        if any("MPI" in name for name in result.rivals)
    }
    if ratios:
        panels.append(panel("Speed-up over the faster MPI at each size", ratios, 2, "x"))
    return document(panels)


def document(panels: list[list[str]]) -> str:
    width = WIDTH * max(1, len(panels))
    groups = (f'<g transform="translate({i * WIDTH})">\n' + "\n".join(p) + "\n</g>\n" for i, p in enumerate(panels))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {HEIGHT}" font-family="sans-serif"'
        f' font-size="11">\n<rect width="{width}" height="{HEIGHT}" fill="#fff"/>\n{"".join(groups)}</svg>\n'
    )
