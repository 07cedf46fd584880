"""Times torch.distributed's Gloo all-reduce on float32, in place, as mpi_bench.c does.

usage: gloo_bench.py MIN_BYTES MAX_BYTES FACTOR BATCHES BATCH_MS
It starts two processes, which meet through a file and talk over loopback.
"""

import os
import statistics
import sys
import tempfile
import time

import torch
import torch.distributed as dist
import torch.multiprocessing

RANKS = 2
REFILL_PERIOD = 120


def seconds_per_call(data: torch.Tensor, calls: int) -> float:
    value = (1 + dist.get_rank()) * 2.0**-12
    data.fill_(value)
    dist.barrier()
    start = time.perf_counter()
    for call in range(calls):
        if call and call % REFILL_PERIOD == 0:
            data.fill_(value)
        dist.all_reduce(data)
    slowest = torch.tensor([(time.perf_counter() - start) / calls], dtype=torch.float64)
    dist.all_reduce(slowest, dist.ReduceOp.MAX)
    return slowest.item()


def run_rank(rank: int, store: str) -> None:
    size, largest, factor, batches, batch_ms = map(int, sys.argv[1:])
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=RANKS)
    while size <= largest:
        data = torch.empty(size // 4)
        warm_calls = 1 + int(0.02 / seconds_per_call(data, 1))
        calls = max(1, int(batch_ms / 1e3 / seconds_per_call(data, warm_calls)))
        median = statistics.median_low(seconds_per_call(data, calls) for _ in range(batches))
        if rank == 0:
            print(f"{size} {median * 1e6:.3f}", flush=True)
        size *= factor
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(run_rank, (f"{folder}/store",), RANKS, start_method="fork")
