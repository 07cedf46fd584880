"""Finds and builds the programs that are compared, and runs each once."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "benchmarks" / "peers"
BUILD = ROOT / "target" / "benchmarks"
CCL = str(ROOT / "ccl")
OPEN_MPI, MPICH, GLOO = "Open MPI", "MPICH", "Gloo"
DEADLINE_SECONDS = 900


class Failure(Exception):
    """Something that ends the comparison, with a message for the user."""


@dataclass(frozen=True)
class Job:
    """One program at one range of sizes. Rows that need the same job share its times."""

    library: str
    operation: str
    sizes: tuple[int, int, int]  # first, last, factor
    ranks: int = 2
    flags: tuple[str, ...] = ()  # for ccl bench
    tcp: bool = False  # for Open MPI
    ucx: str = ""  # for Open MPI: the UCX transports to run on
    rewrite: bool = False  # whether an in-place all-reduce's input is written before each call


@dataclass(frozen=True)
class Sample:
    """One size of one run."""

    micros: float
    garbage: float = 0


def output(command: list[str], env: dict[str, str] | None = None) -> str:
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, **(env or {})},
    ) as process:
        try:
            out, err = process.communicate(timeout=DEADLINE_SECONDS)
        except subprocess.TimeoutExpired:
            raise Failure(f"{' '.join(command)} took over {DEADLINE_SECONDS} s") from None
        finally:
            process.terminate()  # Launchers pass this on to their ranks.
    if process.returncode != 0:
        raise Failure(f"{' '.join(command)} failed with status {process.returncode}:\n{out}{err}")
    return out


def cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parse(lines: str) -> dict[int, Sample]:
    pairs = (line.split() for line in lines.splitlines())
    return {int(pair[0]): Sample(float(pair[1])) for pair in pairs if len(pair) == 2 and pair[0].isdigit()}


class Mpi:
    def __init__(self, name: str, compiler: str, launcher: str, version: str):
        self.name, self.launcher, self.version = name, launcher, version
        self.compiler = compiler
        self.programs: dict[str, str] = {}

    def program(self, name: str) -> str:
        """Compiles one of the C programs on first use."""
        if name not in self.programs:
            program = str(BUILD / (name + "-" + self.name.lower().replace(" ", "")))
            # Conda's MPI wrappers default to a compiler that their package does not install.
            cc = os.environ.get("CC", "cc")
            libraries = Path(self.compiler).resolve().parents[1] / "lib"
            link = [f"-Wl,-rpath,{libraries}", "-Wl,--allow-shlib-undefined"]
            source = str(PEERS / f"{name}.c")
            output([self.compiler, "-O3", "-o", program, source, *link], {"OMPI_CC": cc, "MPICH_CC": cc})
            self.programs[name] = program
        return self.programs[name]

    @staticmethod
    def find(name: str) -> Mpi | None:
        variable, suffix, marks = {
            OPEN_MPI: ("OPENMPI_HOME", ".openmpi", ("Open MPI", "OpenRTE")),
            MPICH: ("MPICH_HOME", ".mpich", ("HYDRA",)),
        }[name]
        home = os.environ.get(variable)
        for folder in [os.path.join(home, "bin")] if home else os.get_exec_path():
            for ending in (suffix, ""):
                compiler, launcher = (shutil.which(tool + ending, path=folder) for tool in ("mpicc", "mpiexec"))
                about = output([launcher, "--version"]) if compiler and launcher else ""
                if compiler and launcher and any(mark in about for mark in marks):
                    return Mpi(name, compiler, launcher, next(word for word in about.split() if word[0].isdigit()))
        if home:
            raise Failure(f"{variable} is {home}, which has no bin/mpicc and bin/mpiexec of {name}")
        return None

    def mpiexec(self, ranks: int, tcp: bool = False, ucx: str = "") -> list[str]:
        crowded = ranks > cpus()
        if self.name == MPICH:
            flags = ["-launcher", "fork", "-hosts", "127.0.0.1", "-bind-to", "none" if crowded else "core"]
        else:
            flags = ["--allow-run-as-root", *(["--oversubscribe"] if crowded else ["--bind-to", "core"])]
            if ucx:
                flags += ["--mca", "pml", "ucx", "--mca", "pml_ucx_tls", "any", "--mca", "pml_ucx_devices", "any"]
                flags += ["--mca", "btl", "self", "-x", f"UCX_TLS={ucx}", "-x", "UCX_NET_DEVICES=lo"]
            else:
                flags += ["--mca", "pml", "ob1", "--mca", "btl"]
                flags += ["self,tcp", "--mca", "btl_tcp_if_include", "127.0.0.0/8"] if tcp else ["self,vader"]
        return [self.launcher, *flags, "-np", str(ranks)]

    def run(self, job: Job, method: list[str]) -> dict[int, Sample]:
        program = [self.program("mpi_bench"), job.operation, *map(str, job.sizes), *method]
        program += ["rewrite"] if job.rewrite else []
        return parse(output([*self.mpiexec(job.ranks, job.tcp, job.ucx), *program]))


class Gloo:
    def __init__(self, python: str, version: str):
        self.python, self.version = python, version

    @staticmethod
    def find() -> Gloo | None:
        python = os.environ.get("TORCH_PYTHON", "python3")
        probe = "from importlib.metadata import version; print(version('torch'))"
        try:
            return Gloo(python, "in PyTorch " + output([python, "-c", probe]).strip())
        except (Failure, OSError):
            if "TORCH_PYTHON" in os.environ:
                raise Failure(f"TORCH_PYTHON is {python}, which is not a Python with torch") from None
            return None

    def run(self, job: Job, method: list[str]) -> dict[int, Sample]:
        return parse(output([self.python, str(PEERS / "gloo_bench.py"), *map(str, job.sizes), *method]))


class Ccl:
    def __init__(self, flags: list[str], pin: bool):
        self.flags, self.pin = flags, pin
        self.version = output([CCL, "--version"]).split()[-1]  # This builds it too.
        self.jdk = Path(output([str(ROOT / "scripts" / "find-jdk")]).strip())
        self.checked: set[Job] = set()

    def run(self, job: Job, method: list[str]) -> dict[int, Sample]:
        if job.operation == "startup":
            return {0: Sample(self.start_up(job))}
        first, last, factor = map(str, job.sizes)
        in_place = job.operation in ("all_reduce", "broadcast", "scan", "barrier")
        with tempfile.NamedTemporaryFile("r", suffix=".json") as file:
            output(
                [CCL, "bench", job.operation, "-np", str(job.ranks), "-b", first, "-e", last, "-f", factor]
                + ["--batches", method[0], "--batch-ms", method[1], "--no-percentiles", "--json", file.name]
                + ["--placement", "in-place" if in_place else "out-of-place", "-c", str(int(job not in self.checked))]
                + (["--pin"] if self.pin and job.ranks <= cpus() else [])
                + (["--rewrite-inputs"] if job.rewrite else [])
                + [*job.flags, *self.flags]
            )
            rows = json.load(file)["rows"]
        self.checked.add(job)
        figures = {row["bytes"]: row["inPlace" if in_place else "outOfPlace"] for row in rows}
        return {size: Sample(found["timeUs"], found["allocatedBytesPerCall"]) for size, found in figures.items()}

    def start_up(self, job: Job) -> float:
        """Returns the microseconds from the command to the end of the last rank's first all-reduce."""
        if job not in self.checked:
            jars = str(ROOT / "target" / "launcher" / "current" / "lib" / "*")
            source = str(PEERS / "FirstAllReduce.java")
            output([str(self.jdk / "bin" / "javac"), "-proc:none", "-cp", jars, "-d", str(BUILD), source])
            self.checked.add(job)
        command = [CCL, "run", "-np", str(job.ranks), "-cp", str(BUILD), "FirstAllReduce"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
            ends = [time.perf_counter() for line in process.stdout or () if line.endswith("reduced\n")]
        if process.returncode != 0 or len(ends) != job.ranks:
            raise Failure(f"{' '.join(command)} did not reduce on every rank")
        return (ends[-1] - start) * 1e6
