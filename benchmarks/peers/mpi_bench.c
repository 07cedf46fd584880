/* Times one MPI collective on float32 over a range of sizes, by the method of `ccl bench`.
 * usage: mpi_bench OPERATION MIN_BYTES MAX_BYTES FACTOR BATCHES BATCH_MS [rewrite]
 * Prints "bytes microseconds": the median over batches of the slowest rank's mean time per call.
 * "bytes" is the larger of a rank's send and receive buffers, as in nccl-tests.
 * The operation memcpy is a plain copy, to run on one rank. */
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALL_REDUCE, BROADCAST, REDUCE, ALL_GATHER, REDUCE_SCATTER, ALL_TO_ALL, SCAN, BARRIER, MEMCPY, OPERATIONS };
static const char *const NAMES[] = {"all_reduce", "broadcast", "reduce",  "all_gather", "reduce_scatter",
                                    "all_to_all", "scan",      "barrier", "memcpy"};
enum { LINE_BYTES = 64, PAGE_BYTES = 4096, PERIOD = 1021, CHUNK = 8 * PERIOD, MAX_CALLS = 1 << 24 };
static const double WARM_BATCH_SECONDS = 0.005, WARM_SECONDS = 0.02;

static int operation, rank, world, refill_period, rewriting;
static float *in, *out, values[CHUNK];

static void call(int n) {
  MPI_Comm all = MPI_COMM_WORLD;
  int part = n / world;
  switch (operation) {
    case ALL_REDUCE: MPI_Allreduce(MPI_IN_PLACE, in, n, MPI_FLOAT, MPI_SUM, all); break;
    case BROADCAST: MPI_Bcast(in, n, MPI_FLOAT, 0, all); break;
    case REDUCE: MPI_Reduce(in, out, n, MPI_FLOAT, MPI_SUM, 0, all); break;
    case ALL_GATHER: MPI_Allgather(in, part, MPI_FLOAT, out, part, MPI_FLOAT, all); break;
    case REDUCE_SCATTER: MPI_Reduce_scatter_block(in, out, part, MPI_FLOAT, MPI_SUM, all); break;
    case ALL_TO_ALL: MPI_Alltoall(in, part, MPI_FLOAT, out, part, MPI_FLOAT, all); break;
    case SCAN: MPI_Scan(MPI_IN_PLACE, in, n, MPI_FLOAT, MPI_SUM, all); break;
    case BARRIER: MPI_Barrier(all); break;
    default:
      memcpy(out, in, n * sizeof *in);
      __asm__ volatile("" ::: "memory");
  }
}

static void fill(long count) {
  for (long at = 0; at < count; at += CHUNK)
    memcpy(in + at, values, (count - at < CHUNK ? count - at : CHUNK) * sizeof *in);
}

/* Changes the input as ccl's Loop.java does, and for the reasons given there. */
static double seconds_per_call(int n, int calls) {
  long inputs = operation == ALL_GATHER ? n / world : operation == BROADCAST && rank != 0 ? 0 : n;
  long touched = (operation == ALL_REDUCE && !rewriting) || operation == MEMCPY ? 0 : inputs * (long)sizeof *in;
  int until_refill = refill_period;
  fill(inputs);
  MPI_Barrier(MPI_COMM_WORLD);
  double start = MPI_Wtime();
  for (int i = 0; i < calls; i++) {
    if (until_refill-- == 0) {
      fill(inputs);
      until_refill = refill_period - 1;
    }
    char *bytes = (char *)in;
    for (long at = 0; at < touched; at += LINE_BYTES) bytes[at] = (char)((i + 1) & 0x7f);
    call(n);
  }
  double mine = (MPI_Wtime() - start + 1e-9) / calls, slowest;
  MPI_Allreduce(&mine, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return slowest;
}

static int calls_in(double seconds, double each, long most) {
  double calls = seconds / each;
  return calls < 1 ? 1 : calls > most ? (int)most : (int)calls;
}

/* Returns the rough time per call. */
static double warm_up(int n) {
  int calls = 1;
  double each = seconds_per_call(n, calls);
  for (double spent = 0; spent < WARM_SECONDS; spent += each * calls) {
    calls = calls_in(WARM_BATCH_SECONDS, each, 16L * calls);
    each = seconds_per_call(n, calls);
  }
  return each;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void *pages(long bytes) {
  void *memory = aligned_alloc(PAGE_BYTES, (bytes / PAGE_BYTES + 1) * PAGE_BYTES);
  if (!memory) {
    fprintf(stderr, "mpi_bench: no room for %ld bytes\n", bytes);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return memory;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world);
  rewriting = argc == 8 && !strcmp(argv[7], "rewrite");
  argc -= rewriting;
  while (argc == 7 && operation < OPERATIONS && strcmp(argv[1], NAMES[operation])) operation++;
  if (argc != 7 || operation == OPERATIONS || atol(argv[2]) < 4 || atol(argv[3]) / 4 > INT_MAX ||
      atoi(argv[4]) < 2 || atoi(argv[5]) < 1 || atoi(argv[6]) < 1) {
    if (rank == 0) fprintf(stderr, "usage: mpi_bench OPERATION MIN_BYTES MAX_BYTES FACTOR BATCHES BATCH_MS [rewrite]\n");
    MPI_Finalize();
    return 2;
  }
  long first = operation == BARRIER ? 0 : atol(argv[2]), last = operation == BARRIER ? 0 : atol(argv[3]);
  int factor = atoi(argv[4]), batches = atoi(argv[5]), doublings = 1;
  while (1 << doublings < world) doublings++;
  refill_period = operation == ALL_REDUCE || operation == SCAN ? 120 / doublings : INT_MAX;
  for (int i = 0; i < CHUNK; i++) values[i] = (float)(1 + (rank + i % PERIOD) % 7) * 0x1p-12f;
  in = pages(last);
  out = pages(last);
  double *times = pages(batches * (long)sizeof *times);
  for (long bytes = first; bytes <= last; bytes = bytes ? bytes * factor : 1) {
    int n = (int)(bytes / 4), calls = calls_in(atoi(argv[6]) / 1e3, warm_up(n), MAX_CALLS);
    for (int b = 0; b < batches; b++) times[b] = seconds_per_call(n, calls);
    qsort(times, batches, sizeof *times, ascending);
    if (rank == 0) printf("%ld %.4f\n", bytes, times[(batches - 1) / 2] * 1e6);
  }
  free(times);
  free(in);
  free(out);
  MPI_Finalize();
  return 0;
}
