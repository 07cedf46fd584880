"""Measures ccl beside Open MPI, MPICH and Gloo, in interleaved rounds, and prints each size's best.

Peers are found on the PATH, or through OPENMPI_HOME, MPICH_HOME (each holding bin/mpicc and
bin/mpiexec) and TORCH_PYTHON (a Python that has torch). One that is missing is left out.

These rows repeat one call in a loop. `benchmarks/compare programs` times whole programs instead.
"""

from __future__ import annotations

import argparse
import platform
import re
import sys
import time
from pathlib import Path

from . import plot, programs, report
from .results import Result
from .rows import MIB, Row, all_rows
from .runners import BUILD, GLOO, MPICH, OPEN_MPI, Ccl, Failure, Gloo, Job, Mpi, Sample, cpus, output

PEER_NAMES = {"openmpi": OPEN_MPI, "mpich": MPICH, "gloo": GLOO}


def size(text: str) -> int:
    match = re.fullmatch(r"(\d+)\s*([kmg]?)(?:i?b)?", text.strip().lower())
    value = int(match[1]) << 10 * " kmg".index(match[2] or " ") if match else 0
    if not 8 <= value <= 4096 * MIB or value % 8:
        raise argparse.ArgumentTypeError(f"{text} is not a multiple of 8 up to 4G, such as 8, 32K or 128M")
    return value


def arguments() -> argparse.Namespace:
    listing = (f"  {row.name:15}{row.title}{'' if row.default else ' (only if named)'}" for row in all_rows((8, 8, 8)))
    parser = argparse.ArgumentParser(
        prog="benchmarks/compare",
        description=__doc__,
        epilog="rows:\n" + "\n".join(listing),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="what to measure (default: all that need no name)")
    add("-r", "--rounds", type=int, default=5, help="rounds, of which the best counts (default: 5)")
    add("-b", type=size, default=8, metavar="SIZE", help="the first size (default: 8)")
    add("-e", type=size, default=128 * MIB, metavar="SIZE", help="the last size (default: 128M)")
    add("-f", type=int, default=8, metavar="N", help="the factor between sizes (default: 8)")
    add("--batches", type=int, default=5, help="batches a size, of which the median counts (default: 5)")
    add("--batch-ms", type=int, default=10, help="the length of a batch (default: 10)")
    add("--peers", default=",".join(PEER_NAMES), help="which to use, or none (default: %(default)s)")
    add("--pin", action="store_true", help="pin ccl's ranks to cores; MPI's always are, if there are enough")
    add("--ccl", action="append", default=[], metavar="FLAG", help="a flag for ccl bench, as in --ccl=-J-Xmx1g")
    for kind in ("markdown", "json", "svg"):
        add(f"--{kind}", type=Path, metavar="FILE", help=f"also write the results as {kind}")
    args = parser.parse_args()
    if min(args.rounds, args.batches, args.batch_ms, args.f - 1) < 1 or args.b > args.e:
        raise Failure("rounds, batches and their length must be 1 or more, -f 2 or more, and -b at most -e")
    for file in (args.markdown, args.json, args.svg):
        if file and (file.is_dir() or not file.parent.is_dir()):
            raise Failure(f"{file} cannot be written: name a file in a directory that exists")
    return args


def choose(kind: str, names: list[str], known: dict) -> list:
    for name in names:
        if name not in known:
            raise Failure(f"there is no {kind} {name}; choose from {', '.join(known)}")
    return [known[name] for name in names]


def find_libraries(args: argparse.Namespace, rows: list[Row]) -> dict[str, Ccl | Mpi | Gloo]:
    BUILD.mkdir(parents=True, exist_ok=True)
    allowed = choose("peer", [] if args.peers == "none" else args.peers.split(","), PEER_NAMES)
    needed = {job.library for row in rows for job in row.columns().values()}
    libraries: dict[str, Ccl | Mpi | Gloo] = {"ccl": Ccl(args.ccl, args.pin)}
    for name in (name for name in allowed if name in needed):
        found = Gloo.find() if name == GLOO else Mpi.find(name)
        if found:
            libraries[name] = found
        else:
            print(f"compare: {name} was not found, and is left out; --help says where it looks", file=sys.stderr)
    return libraries


def describe(args: argparse.Namespace, libraries: dict) -> dict[str, str]:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    java = output([str(libraries["ccl"].jdk / "bin" / "java"), "--version"]).splitlines()[0]
    return {
        "Machine": f"{cpus()} CPUs of {model[1] if model else platform.machine()}, {platform.system()}",
        "Versions": ", ".join([*(f"{name} {library.version}" for name, library in libraries.items()), java]),
        "Method": f"best of {args.rounds} interleaved rounds, each the median of {args.batches} batches"
        f" of {args.batch_ms} ms; float32 and 2 processes unless a row says otherwise",
        "ccl's flags": " ".join(args.ccl + ["--pin"] * args.pin) or "none",
    }


def measure(args: argparse.Namespace, rows: list[Row], libraries: dict) -> list[Result]:
    jobs = list(dict.fromkeys(job for row in rows for job in row.columns().values() if job.library in libraries))
    runs: dict[Job, list[dict[int, Sample]]] = {job: [] for job in jobs}
    method = [str(args.batches), str(args.batch_ms)]
    for turn in range(args.rounds):
        start = time.monotonic()
        for job in reversed(jobs) if turn % 2 else jobs:
            if sys.stderr.isatty():
                print(f"\033[K{job.library} {job.operation} {' '.join(job.flags)}", end="\r", file=sys.stderr)
            runs[job].append(libraries[job.library].run(job, method))
        print(f"round {turn + 1} of {args.rounds} took {time.monotonic() - start:.0f} s".ljust(60), file=sys.stderr)
    return [Result.of(row, runs) for row in rows]


def main() -> int:
    try:
        if sys.argv[1:2] == ["programs"]:
            return programs.main(sys.argv[2:])
        args = arguments()
        known = {row.name: row for row in all_rows((args.b, args.e, args.f))}
        rows = choose("row", args.rows, known) or [row for row in known.values() if row.default]
        libraries = find_libraries(args, rows)
        about = describe(args, libraries)
        results = measure(args, rows, libraries)
        tables = report.markdown(about, results)
        print(tables, end="")
        files = {args.markdown: tables, args.json: report.as_json(about, results), args.svg: plot.svg(results)}
        for file, content in files.items():
            if file:
                file.write_text(content)
        return 0
    except (Failure, OSError) as failure:
        print(f"compare: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
