"""What is compared with what."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .runners import GLOO, MPICH, OPEN_MPI, Job

KIB, MIB = 1 << 10, 1 << 20
COLLECTIVES = ("broadcast", "reduce", "all_gather", "reduce_scatter", "all_to_all", "scan", "barrier")


@dataclass(frozen=True)
class Row:
    """A job of ccl's, and the jobs whose fastest time at each size is divided by its time."""

    name: str
    title: str
    ccl: Job
    rivals: dict[str, Job]
    others: dict[str, Job] = field(default_factory=dict)  # shown, but in no ratio
    least_bytes: int = 0
    default: bool = True

    def columns(self) -> dict[str, Job]:
        return {"ccl": self.ccl, **self.rivals, **self.others}


def all_rows(sizes: tuple[int, int, int]) -> list[Row]:
    base = Job("ccl", "all_reduce", sizes)

    def ccl(*flags: str) -> Job:
        return replace(base, flags=flags)

    def mpi(job: Job, libraries: tuple[str, ...] = (OPEN_MPI, MPICH)) -> dict[str, Job]:
        return {library: replace(job, library=library, flags=()) for library in libraries}

    rewritten = replace(base, rewrite=True)
    rows = [
        Row("all_reduce", "all-reduce, allocated buffers", base, mpi(base), {GLOO: replace(base, library=GLOO)}),
        Row("rewritten", "all-reduce, allocated buffers written before each call", rewritten, mpi(rewritten)),
        Row("array", "all-reduce, float[]", ccl("--memory", "array"), mpi(base)),
        Row("native", "all-reduce, the caller's segment", ccl("--memory", "native"), mpi(base)),
    ]
    for name in COLLECTIVES:
        job = replace(base, operation=name)
        rows.append(Row(name, name.replace("_", "-"), job, mpi(job)))

    first, last, factor = sizes
    largest = first
    while largest * factor <= last:
        largest *= factor
    copy = Job(OPEN_MPI, "memcpy", (largest, largest, factor), ranks=1)
    rows.append(Row("memcpy", "all-reduce beside one core's memcpy", base, {"memcpy": copy}, least_bytes=largest))
    for name in ("bfloat16", "float16"):
        title = f"{name} all-reduce beside float32, per byte"
        rows.append(Row(name, title, ccl("-d", name), {"float32": base}, least_bytes=min(32 * KIB, largest)))
    # MPICH only spins, so with more ranks than cores each call costs it whole time slices.
    for ranks in (4, 8):
        job = replace(base, ranks=ranks)
        rows.append(Row(f"ranks{ranks}", f"all-reduce, {ranks} ranks", job, mpi(job, (OPEN_MPI,))))
    fresh = replace(base, sizes=(8, 32 * KIB, 4 * KIB))
    used = replace(fresh, flags=("--used-jvm",))
    rows.append(Row("used_jvm", "all-reduce in a JVM that has used everything", used, {"fresh JVM": fresh}))
    rows.append(Row("startup", "ccl run, to the end of the first all-reduce", replace(base, operation="startup"), {}))

    over_tcp = {"Open MPI TCP": replace(base, library=OPEN_MPI, tcp=True)}
    for name, rivals in (("tcp", over_tcp), ("aeron-udp", over_tcp), ("aeron-ipc", mpi(base, (OPEN_MPI,)))):
        rows.append(Row(name, f"all-reduce, {name} backend", ccl("--backend", name), rivals, default=False))
    for name, transports in (("ucx-shm", "sm,self"), ("ucx-tcp", "tcp,self")):
        job = ccl("--backend", "ucx", f"-J-Dccl.ucx.transports={transports}")
        rival = {"Open MPI UCX": replace(base, library=OPEN_MPI, ucx=transports)}
        rows.append(Row(name, f"all-reduce, ucx backend on {transports}", job, rival, default=False))
    return rows
