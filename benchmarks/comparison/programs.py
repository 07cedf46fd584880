"""Times whole programs, as a user meets them, on ccl and on Open MPI and MPICH in C.

Each step writes its input, makes its call and reads its result. Every figure is the median of
interleaved rounds; the last line of a table also compares each column's best rounds.
`benchmarks/compare --help` says how the MPIs are found.

The programs named mpi-* run one Java MPI program on ccl-mpi and on Open MPI's Java binding. Give
the binding's mpi.jar in OPENMPI_JAR; its libmpi_java must be among Open MPI's libraries.
"""

from __future__ import annotations

import argparse
import os
import secrets
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median

from . import plot
from .report import micros_text, size_text, table
from .runners import BUILD, CCL, MPICH, OPEN_MPI, PEERS, ROOT, Ccl, Failure, Mpi, output

JARS = str(ROOT / "target" / "launcher" / "current" / "lib" / "*")
CLASS_PATH = f"{BUILD}{os.pathsep}{JARS}"
OPEN_MPI_JAVA = "Open MPI Java"
Times = dict[str, dict[int, float]]  # microseconds, by column and by the program's first output column


@dataclass(frozen=True)
class Run:
    launcher: str  # "ccl run", "java", "mpirun java", OPEN_MPI_JAVA, or the name of an MPI for its C program
    arguments: tuple[str, ...]
    ranks: int = 2
    column: int = 1  # which of the program's output columns to take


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


def java_mpi(title: str, mode: str, memory: str) -> Program:
    runs = {name: Run(launcher, ("MpiStep", mode, memory)) for name, launcher in (("ccl-mpi", "ccl run"), (OPEN_MPI_JAVA,) * 2)}
    return Program(f"{title}, through mpi.* on {'an array' if memory == 'array' else 'a direct buffer'}", runs, (OPEN_MPI_JAVA,))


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
        {form: Run("ccl run", ("Halo",), column=i) for i, form in enumerate(("prepared", "blocking", "async"), 1)},
        ("blocking", "async"),
    ),
    "cold-calls": cold_calls(),
} | {
    f"mpi-{mode}-{memory}": java_mpi(title, mode, memory)
    for mode, title in (("step", "Warm step"), ("pingpong", "Ping-pong, one way"), ("cold", "The first 2,000 steps"))
    for memory in ("direct", "array")
}


class Runner:
    def __init__(self) -> None:
        BUILD.mkdir(parents=True, exist_ok=True)
        self.java = Ccl([], False).jdk / "bin" / "java"
        self.mpis = {name: mpi for name in (OPEN_MPI, MPICH) if (mpi := Mpi.find(name))}
        sources = [str(PEERS / f"{name}.java") for name in ("Step", "ColdCall", "Halo", "MpiStep")]
        output([str(self.java.with_name("javac")), "-proc:none", "-cp", JARS, "-d", str(BUILD), *sources])
        self.mpi_jar = os.environ.get("OPENMPI_JAR")

    def can_run(self, run: Run) -> bool:
        if run.launcher == OPEN_MPI_JAVA:
            return OPEN_MPI in self.mpis and bool(self.mpi_jar)
        needed = OPEN_MPI if run.launcher == "mpirun java" else run.launcher
        return needed in ("ccl run", "java", *self.mpis)

    def run(self, run: Run) -> list[list[str]]:
        """Returns the lines of figures that the program printed."""
        java = [str(self.java), "-cp", CLASS_PATH, *run.arguments]
        if run.launcher == "ccl run":
            text = output([CCL, "run", "-np", str(run.ranks), "-cp", str(BUILD), *run.arguments])
        elif run.launcher == "java":
            text = self.by_hand(java, run.ranks)
        elif run.launcher == "mpirun java":
            text = output([*self.mpis[OPEN_MPI].mpiexec(run.ranks), *java])
        elif run.launcher == OPEN_MPI_JAVA:
            mpi = self.mpis[OPEN_MPI]
            libraries = os.pathsep.join(output([mpi.compiler, "--showme:libdirs"]).split())
            flags = [f"-Djava.library.path={libraries}", "--enable-native-access=ALL-UNNAMED"]
            flags += ["-cp", f"{BUILD}{os.pathsep}{self.mpi_jar}"]
            text = output([*mpi.mpiexec(run.ranks), str(self.java), *flags, *run.arguments])
        else:
            mpi = self.mpis[run.launcher]
            text = output([*mpi.mpiexec(run.ranks), mpi.program("mpi_step"), *run.arguments])
        return [line.split() for line in text.replace("[0] ", "").splitlines() if line[:1].isdigit()]

    @staticmethod
    def by_hand(command: list[str], ranks: int) -> str:
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(ranks) as pool:
            job = {"CCL_WORLD_SIZE": str(ranks), "CCL_RENDEZVOUS": folder, "CCL_TOKEN": secrets.token_hex()}
            return "".join(pool.map(lambda rank: output(command, job | {"CCL_RANK": str(rank)}), range(ranks)))


def measure(programs: list[Program], rounds: int) -> dict[Run, list[dict[int, float]]]:
    runner = Runner()
    runs = list(dict.fromkeys(run for program in programs for run in program.runs.values() if runner.can_run(run)))
    samples: dict[Run, list[dict[int, float]]] = {run: [] for run in runs}
    for number in range(rounds):
        run_once = cache(runner.run)
        for run in reversed(runs) if number % 2 else runs:
            samples[run].append({int(line[0]): float(line[run.column]) for line in run_once(replace(run, column=1))})
        print(f"round {number + 1} of {rounds}", file=sys.stderr)
    return samples


def summary(program: Program, samples: dict[Run, list[dict[int, float]]], pick: Callable[[list[float]], float]) -> Times:
    found = {name: samples[run] for name, run in program.runs.items() if run in samples}
    return {name: {key: pick([each[key] for each in rounds]) for key in rounds[0]} for name, rounds in found.items()}


def speed_ups_of(program: Program, times: Times) -> dict[str, list[float]]:
    rivals = [times[name] for name in program.rivals if name in times]
    return {
        name: [min(rival[key] for rival in rivals) / micros for key, micros in row.items()]
        for name, row in times.items()
        if rivals and name not in program.rivals
    }


def markdown(program: Program, times: Times, best: Times) -> str:
    if not program.rivals:
        lines = [[program.key, "us"], *([name, *map(micros_text, row.values())] for name, row in times.items())]
        return f"### {program.title}\n\n{table(lines, left=(0,))}"
    keys = list(next(iter(times.values()), ()))
    speed_ups = speed_ups_of(program, times)
    lines = [[program.key, *(f"{name}, us" for name in times), *(f"Speed-up, {name.split()[-1]}" for name in speed_ups)]]
    for i, key in enumerate(keys):
        label = size_text(key) if program.key == "Size" else f"{key:,}"
        cells = [micros_text(row[key]) for row in times.values()]
        lines.append([label, *cells, *(f"{ratios[i]:.3g}x" for ratios in speed_ups.values())])
    if speed_ups and program.key == "Size" and len(keys) > 1:
        for label, ratios in (("Mean", speed_ups), ("Mean of best", speed_ups_of(program, best))):
            lines.append([label, *[""] * len(times), *(f"{geometric_mean(each):.2f}x" for each in ratios.values())])
    return f"### {program.title}\n\n{table(lines)}"


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchmarks/compare programs",
        description=__doc__,
        epilog="programs:\n" + "\n".join(f"  {name:21}{program.title}" for name, program in PROGRAMS.items()),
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
    programs = [PROGRAMS[name] for name in names]
    samples = measure(programs, args.rounds)
    tables = (markdown(each, summary(each, samples, median), summary(each, samples, min)) for each in programs)
    print("\n".join(tables), end="")
    if args.svg:
        curve = PROGRAMS["curve"]
        panel = plot.panel(curve.title, summary(curve, samples, median), 10, "", "{:,}".format)
        args.svg.write_text(plot.document([panel]))
    return 0
