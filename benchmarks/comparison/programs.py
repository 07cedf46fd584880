"""Times whole programs, as a user meets them, on ccl and on Open MPI and MPICH in C.

Each step writes its input, makes its call and reads its result. Every figure is the median of
interleaved rounds. `benchmarks/compare --help` says how the MPIs are found.
"""

from __future__ import annotations

import argparse
import os
import secrets
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from . import plot
from .report import micros_text, size_text, table
from .runners import BUILD, CCL, MPICH, OPEN_MPI, PEERS, ROOT, Ccl, Failure, Mpi, output, parse

JARS = str(ROOT / "target" / "launcher" / "current" / "lib" / "*")
CLASS_PATH = f"{BUILD}{os.pathsep}{JARS}"
Times = dict[str, dict[int, float]]  # microseconds, by column and by the program's first output column


@dataclass(frozen=True)
class Run:
    launcher: str  # "ccl run", "java", "mpirun java", or the name of an MPI for its C program
    arguments: tuple[str, ...]
    ranks: int = 2


@dataclass(frozen=True)
class Program:
    title: str
    runs: dict[str, Run]
    rivals: tuple[str, ...] = (OPEN_MPI, MPICH)
    key: str = "Size"


def step(title: str, mode: str, launcher: str = "ccl run", ranks: int = 2, key: str = "Size") -> Program:
    # MPICH never yields its core, so it is left out when ranks may outnumber cores.
    rivals = (OPEN_MPI, MPICH) if ranks == 2 else (OPEN_MPI,)
    runs = {f"ccl, {memory}": Run(launcher, ("Step", mode, memory), ranks) for memory in ("allocated", "array")}
    return Program(title, runs | {name: Run(name, (mode,), ranks) for name in rivals}, rivals, key)


def cold_calls() -> Program:
    calls = "async broadcast reduce allGather reduceScatter allToAll gather scatter scan exclusiveScan sendReceive"
    types = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float64"
    cases = [("allReduce", "float32", op) for op in ("SUM", "PRODUCT", "MIN", "MAX", "AVG")]
    cases += [("allReduce", "int32", op) for op in ("AND", "OR", "XOR", "AVG")]
    cases += [("allReduce", name, "SUM") for name in types.split()]
    cases += [(call, "float32", "SUM") for call in calls.split()]
    runs = {" ".join(case): Run("ccl run", ("ColdCall", *case)) for case in cases}
    return Program("The first 2,000 steps of 16 KiB of each call, type and operator", runs, (), "Call")


PROGRAMS = {
    "step": step("Warm step", "step"),
    "step-4": step("Warm step on 4 ranks", "step", ranks=4),
    "pingpong": step("Ping-pong, one way", "pingpong"),
    "async": step("Non-blocking all-reduce, awaited at once", "async"),
    "cold": step("A new process's first 2,000 steps", "cold"),
    "cold-java": step("The same under plain java -cp", "cold", "java"),
    "cold-mpirun": step("The same under mpirun java", "cold", "mpirun java"),
    "paced": step("The first 300 steps, with 10 ms of computing before each", "paced"),
    "first": step("The first all-reduce of 16 MiB (1), and a warm one (2)", "first", key="Call"),
    "curve": step("Microseconds per step of 16 KiB, by the number of steps made", "curve", key="Steps"),
    "halo": Program(
        "Halo exchange with two all-reduces",
        {form: Run("ccl run", ("Halo", form)) for form in ("prepared", "blocking", "async")},
        ("blocking", "async"),
    ),
    "cold-calls": cold_calls(),
}


class Runner:
    def __init__(self) -> None:
        BUILD.mkdir(parents=True, exist_ok=True)
        self.java = Ccl([], False).jdk / "bin" / "java"
        self.mpis = {name: mpi for name in (OPEN_MPI, MPICH) if (mpi := Mpi.find(name))}
        sources = [str(PEERS / f"{name}.java") for name in ("Step", "ColdCall", "Halo")]
        output([str(self.java.with_name("javac")), "-proc:none", "-cp", JARS, "-d", str(BUILD), *sources])

    def can_run(self, run: Run) -> bool:
        needed = OPEN_MPI if run.launcher == "mpirun java" else run.launcher
        return needed in ("ccl run", "java", *self.mpis)

    def run(self, run: Run) -> dict[int, float]:
        java = [str(self.java), "-cp", CLASS_PATH, *run.arguments]
        if run.launcher == "ccl run":
            text = output([CCL, "run", "-np", str(run.ranks), "-cp", str(BUILD), *run.arguments])
        elif run.launcher == "java":
            text = self.by_hand(java, run.ranks)
        elif run.launcher == "mpirun java":
            text = output([*self.mpis[OPEN_MPI].mpiexec(run.ranks), *java])
        else:
            mpi = self.mpis[run.launcher]
            text = output([*mpi.mpiexec(run.ranks), mpi.program("mpi_step"), *run.arguments])
        return {key: sample.micros for key, sample in parse(text.replace("[0] ", "")).items()}

    @staticmethod
    def by_hand(command: list[str], ranks: int) -> str:
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(ranks) as pool:
            job = {"CCL_WORLD_SIZE": str(ranks), "CCL_RENDEZVOUS": folder, "CCL_TOKEN": secrets.token_hex()}
            return "".join(pool.map(lambda rank: output(command, job | {"CCL_RANK": str(rank)}), range(ranks)))


def measure(programs: list[Program], rounds: int) -> list[Times]:
    runner = Runner()
    runs = list(dict.fromkeys(run for program in programs for run in program.runs.values() if runner.can_run(run)))
    samples: dict[Run, list[dict[int, float]]] = {run: [] for run in runs}
    for number in range(rounds):
        for run in reversed(runs) if number % 2 else runs:
            samples[run].append(runner.run(run))
        print(f"round {number + 1} of {rounds}", file=sys.stderr)
    medians = {run: {key: median(each[key] for each in found) for key in found[0]} for run, found in samples.items()}
    return [{name: medians[run] for name, run in program.runs.items() if run in medians} for program in programs]


def markdown(program: Program, times: Times) -> str:
    if not program.rivals:
        lines = [[program.key, "us"], *([name, *map(micros_text, row.values())] for name, row in times.items())]
        return f"### {program.title}\n\n{table(lines, left=(0,))}"
    rivals = [times[name] for name in program.rivals if name in times]
    keys = list(next(iter(times.values()), ()))
    speed_ups = {
        name: [min(rival[key] for rival in rivals) / row[key] for key in keys]
        for name, row in times.items()
        if rivals and name not in program.rivals
    }
    lines = [[program.key, *(f"{name}, us" for name in times), *(f"Speed-up, {name.split()[-1]}" for name in speed_ups)]]
    for i, key in enumerate(keys):
        label = size_text(key) if program.key == "Size" else f"{key:,}"
        cells = [micros_text(row[key]) for row in times.values()]
        lines.append([label, *cells, *(f"{ratios[i]:.3g}x" for ratios in speed_ups.values())])
    if speed_ups and program.key == "Size" and len(keys) > 1:
        lines.append(["Mean", *[""] * len(times), *(f"{geometric_mean(each):.2f}x" for each in speed_ups.values())])
    return f"### {program.title}\n\n{table(lines)}"


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchmarks/compare programs",
        description=__doc__,
        epilog="programs:\n" + "\n".join(f"  {name:15}{program.title}" for name, program in PROGRAMS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="PROGRAM", help="what to measure (default: all)")
    parser.add_argument("-r", "--rounds", type=int, default=5, help="rounds, of which the median counts (default: 5)")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="also plot the program named curve")
    args = parser.parse_args(words)
    names = args.names or list(PROGRAMS)
    for name in names:
        if name not in PROGRAMS:
            raise Failure(f"there is no program {name}; choose from {', '.join(PROGRAMS)}")
    if args.rounds < 1:
        raise Failure("rounds must be 1 or more")
    if args.svg and ("curve" not in names or args.svg.is_dir() or not args.svg.parent.is_dir()):
        raise Failure("--svg needs the program named curve, and a file in a directory that exists")
    results = dict(zip(names, measure([PROGRAMS[name] for name in names], args.rounds)))
    print("\n".join(markdown(PROGRAMS[name], times) for name, times in results.items()), end="")
    if args.svg:
        args.svg.write_text(plot.document([plot.panel(PROGRAMS["curve"].title, results["curve"], 10, "", "{:,}".format)]))
    return 0
