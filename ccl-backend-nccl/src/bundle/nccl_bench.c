/* Times NCCL's float32 all-reduce from C, out of place, waiting for each call as ccl does.
 * usage: nccl_bench LIBCUDA LIBNCCL RANKS BLOCKING MIN_BYTES MAX_BYTES FACTOR
 * Prints "bytes microseconds": the median over batches of the slowest rank's mean time per call. */
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <nccl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BATCHES = 9, MAX_RANKS = 16 };
static const double BATCH_SECONDS = 0.02;

static struct {
  pthread_barrier_t barrier;
  ncclUniqueId id;
  double seconds[MAX_RANKS];
} *shared;
static void *cuda, *nccl;
static int rank, ranks;
static ncclComm_t comm;
static CUstream stream;
static CUdeviceptr in, out;

static void die(const char *what, const char *detail) {
  fprintf(stderr, "nccl_bench: %s failed %s\n", what, detail);
  exit(1);
}

static void *find(void *library, const char *name) {
  void *function = dlsym(library, name);
  if (!function) die(name, "to link");
  return function;
}

/* The libraries are loaded at run time, so that this builds where there are only headers. Each
 * place that calls a function looks it up once, under the name that cuda.h's macros give it. */
#define TEXT(name) #name
#define CALL(library, name, ...)                         \
  ({                                                     \
    static typeof(&name) function;                       \
    if (!function) function = find(library, TEXT(name)); \
    function(__VA_ARGS__);                               \
  })
#define CUDA(name, ...) \
  if (CALL(cuda, name, __VA_ARGS__) != CUDA_SUCCESS) die(#name, "")
#define NCCL(name, ...) await_nccl(#name, CALL(nccl, name, __VA_ARGS__))

static void await_nccl(const char *what, ncclResult_t state) {
  while (state == ncclInProgress)
    if (CALL(nccl, ncclCommGetAsyncError, comm, &state) != ncclSuccess) die(what, "");
  if (state != ncclSuccess) die(what, CALL(nccl, ncclGetLastError, NULL));
}

static void finish_stream(void) {
  CUresult state;
  while ((state = CALL(cuda, cuStreamQuery, stream)) == CUDA_ERROR_NOT_READY) continue;
  if (state != CUDA_SUCCESS) die("the stream", "");
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static double seconds_per_call(size_t count, int calls) {
  pthread_barrier_wait(&shared->barrier);
  double start = now(), slowest = 0;
  for (int i = 0; i < calls; i++) {
    NCCL(ncclAllReduce, (void *)in, (void *)out, count, ncclFloat32, ncclSum, comm, stream);
    finish_stream();
  }
  shared->seconds[rank] = (now() - start) / calls;
  pthread_barrier_wait(&shared->barrier);
  for (int peer = 0; peer < ranks; peer++) slowest = shared->seconds[peer] > slowest ? shared->seconds[peer] : slowest;
  return slowest;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void open_rank(int blocking, size_t bytes) {
  int gpus;
  CUdevice device;
  CUcontext context;
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = blocking;
  CUDA(cuInit, 0);
  CUDA(cuDeviceGetCount, &gpus);
  CUDA(cuDeviceGet, &device, rank % gpus);
  CUDA(cuDevicePrimaryCtxRetain, &context, device);
  CUDA(cuCtxPushCurrent, context);
  CUDA(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  CUDA(cuMemAlloc, &in, bytes);
  CUDA(cuMemAlloc, &out, bytes);
  CUDA(cuMemsetD8Async, in, 0x3c + rank, bytes, stream);
  finish_stream();
  if (rank == 0) NCCL(ncclGetUniqueId, &shared->id);
  pthread_barrier_wait(&shared->barrier);
  NCCL(ncclCommInitRankConfig, &comm, ranks, shared->id, rank, &config);
}

static int run_rank(char **argv) {
  char host[32];
  snprintf(host, sizeof host, "process-%d", getpid());
  if (getenv("BUNDLE_HOST_PER_PROCESS")) setenv("NCCL_HOSTID", host, 1);
  if (!(cuda = dlopen(argv[1], RTLD_NOW)) || !(nccl = dlopen(argv[2], RTLD_NOW))) die("dlopen", dlerror());
  open_rank(atoi(argv[4]), atol(argv[6]));
  for (long bytes = atol(argv[5]); bytes <= atol(argv[6]); bytes *= atol(argv[7])) {
    seconds_per_call(bytes / 4, 3);
    int calls = 1 + (int)(BATCH_SECONDS / (seconds_per_call(bytes / 4, 5) + 1e-7));
    double times[BATCHES];
    for (int b = 0; b < BATCHES; b++) times[b] = seconds_per_call(bytes / 4, calls);
    qsort(times, BATCHES, sizeof *times, ascending);
    if (rank == 0) printf("%ld %.3f\n", bytes, times[BATCHES / 2] * 1e6);
  }
  NCCL(ncclCommAbort, comm);
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 8 || (ranks = atoi(argv[3])) < 1 || ranks > MAX_RANKS || atol(argv[5]) < 4 || atol(argv[7]) < 2) {
    fprintf(stderr, "usage: nccl_bench LIBCUDA LIBNCCL RANKS BLOCKING MIN_BYTES MAX_BYTES FACTOR\n");
    return 2;
  }
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) die("mmap", "");
  pthread_barrierattr_t attributes;
  pthread_barrierattr_init(&attributes);
  pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&shared->barrier, &attributes, ranks);
  for (rank = 0; rank < ranks; rank++) {
    pid_t child = fork();
    if (child < 0) die("fork", "");
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL); /* The parent exits if any rank fails. */
      return run_rank(argv);
    }
  }
  for (int status; wait(&status) > 0;)
    if (status != 0) return 1;
  return 0;
}
