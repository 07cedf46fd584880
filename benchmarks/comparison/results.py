"""The best times of a row, and the ratios between them."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import geometric_mean

from .rows import Row
from .runners import Job, Sample


@dataclass(frozen=True)
class Result:
    name: str
    title: str
    sizes: list[int]
    rivals: list[str]
    rounds: dict[str, dict[int, list[float]]]  # microseconds, by column and size
    garbage: dict[int, float]  # ccl's bytes per call in its worst round

    @staticmethod
    def of(row: Row, runs: dict[Job, list[dict[int, Sample]]]) -> Result:
        columns = {name: runs[job] for name, job in row.columns().items() if job in runs}
        sizes = [
            size
            for size in columns["ccl"][0]
            if size >= row.least_bytes and all(size in column[0] for column in columns.values())
        ]
        rounds = {
            name: {size: [run[size].micros for run in column] for size in sizes} for name, column in columns.items()
        }
        garbage = {size: max(run[size].garbage for run in columns["ccl"]) for size in sizes}
        return Result(row.name, row.title, sizes, [name for name in row.rivals if name in columns], rounds, garbage)

    def best(self, column: str, size: int) -> float:
        return min(self.rounds[column][size])

    def speed_ups(self, rivals: list[str]) -> list[float]:
        """Returns, for each size, the fastest of these rivals' times divided by ccl's."""
        return [min(self.best(name, size) for name in rivals) / self.best("ccl", size) for size in self.sizes]

    def comparisons(self) -> dict[str, list[float]]:
        """Returns speed-ups over the first rival and, last, over the faster one at each size."""
        found = {self.rivals[0]: self.speed_ups(self.rivals[:1])} if self.rivals else {}
        if len(self.rivals) > 1:
            found["the faster MPI"] = self.speed_ups(self.rivals)
        return found

    def means(self) -> dict[str, float]:
        return {name: geometric_mean(ratios) for name, ratios in self.comparisons().items()}
