"""Results as tables, which read well both in a terminal and as Markdown, and as JSON."""

from __future__ import annotations

import json
from dataclasses import asdict

from .results import Result


def size_text(size: int) -> str:
    for unit, name in ((1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")):
        if size >= unit and size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size} B"


def micros_text(micros: float) -> str:
    return f"{micros:.3f}" if micros < 10 else f"{micros:.1f}" if micros < 1000 else f"{micros:,.0f}"


def table(lines: list[list[str]], left: tuple[int, ...] = ()) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*lines)]
    rule = ["-" * width if i in left else "-" * (width - 1) + ":" for i, width in enumerate(widths)]
    padded = (
        (cell.ljust(widths[i]) if i in left else cell.rjust(widths[i]) for i, cell in enumerate(line))
        for line in [lines[0], rule, *lines[1:]]
    )
    return "".join("| " + " | ".join(line) + " |\n" for line in padded)


def detail(result: Result) -> str:
    comparisons = result.comparisons()
    lines = [["Size", *(f"{name}, us" for name in result.rounds), *(f"Over {name}" for name in comparisons), "B/call"]]
    for i, size in enumerate(result.sizes):
        times = [micros_text(result.best(name, size)) for name in result.rounds]
        ratios = [f"{ratios[i]:.2f}x" for ratios in comparisons.values()]
        lines.append([size_text(size), *times, *ratios, f"{result.garbage[size]:.3g}"])
    if comparisons and len(result.sizes) > 1:
        lines.append(["Mean", *[""] * len(result.rounds), *(f"{mean:.2f}x" for mean in result.means().values()), ""])
    return f"### {result.title}\n\n{table(lines)}"


def summary(results: list[Result]) -> str:
    lines = [["Work", "Beside", "Geometric mean", "Least", "Slower at"]]
    for result in results:
        if result.name == "startup":
            lines.append([result.title, "", f"{result.best('ccl', 0) / 1e6:.2f} s", "", ""])
        for name, ratios in list(result.comparisons().items())[-1:]:
            losses = ", ".join(size_text(size) for size, ratio in zip(result.sizes, ratios) if ratio < 1)
            lines.append([result.title, name, f"{result.means()[name]:.2f}x", f"{min(ratios):.2f}x", losses])
    return f"### Summary\n\n{table(lines, left=(0, 1, 4))}"


def markdown(about: dict[str, str], results: list[Result]) -> str:
    heading = "".join(f"- {name}: {value}\n" for name, value in about.items())
    return "\n".join([heading, *(detail(result) for result in results if result.name != "startup"), summary(results)])


def as_json(about: dict[str, str], results: list[Result]) -> str:
    rows = [{**asdict(result), "geometricMeans": result.means()} for result in results]
    return json.dumps({"format": "ccl-compare", "version": 1, "about": about, "rows": rows}, indent=1) + "\n"
