/* The stand-in for libnccl: the life of a communicator. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "nccl_state.h"

struct split {
  struct choice { int color, key; } mine, all[MAX_RANKS];
  struct transfer transfers[2 * MAX_RANKS];
  ncclComm_t child, *slot;
  bool blocking;
};

/* Tests read and set these. The function named in standin_nccl_failing fails once, after
   standin_nccl_spared more calls have succeeded. */
long standin_nccl_version = NCCL_VERSION_CODE, standin_nccl_comms, standin_nccl_splits, standin_nccl_spared;
char standin_nccl_failing[64];

/* If it is set, ncclCommDestroy waits for the other ranks, as it does if they use this rank's proxy. */
long standin_nccl_shared_proxy;

static char last_error[256];
static __thread ncclComm_t left_in_progress;

__attribute__((constructor)) static void read_environment(void) {
  if (getenv("STANDIN_NCCL_VERSION")) standin_nccl_version = atol(getenv("STANDIN_NCCL_VERSION"));
}

ncclResult_t warn(ncclResult_t result, const char *text) {
  snprintf(last_error, sizeof last_error, "%s", text);
  return result;
}

ncclResult_t injected(const char *function) {
  if (strcmp(function, standin_nccl_failing) || standin_nccl_spared-- > 0) return ncclSuccess;
  standin_nccl_failing[0] = 0;
  standin_nccl_spared = 0;
  return warn(ncclSystemError, "a fault injected by the test");
}

static bool is_busy(ncclComm_t comm) {
  return !comm->aborted && !comm->error && (!comm->connected || comm->unlaunched || comm->split || comm->finalizing);
}

ncclResult_t check_ready(ncclComm_t comm) {
  REQUIRE(comm && !comm->aborted);
  REQUIRE(!is_busy(comm) && !comm->finalized);
  REQUIRE(standin_current_gpu() == comm->gpu);
  /* Until 2.27 a thread had room for one unfinished call. */
  REQUIRE(standin_nccl_version >= NCCL_VERSION(2, 27, 3) || !left_in_progress || !is_busy(left_in_progress));
  return comm->error;
}

ncclResult_t in_progress(ncclComm_t comm) {
  left_in_progress = comm;
  ncclResult_t state = ncclInProgress;
  while (comm->blocking && state == ncclInProgress) {
    ncclCommGetAsyncError(comm, &state);
    if (!comm->connected) usleep(50);
  }
  return state;
}

ncclResult_t ncclGetVersion(int *version) {
  *version = (int)standin_nccl_version;
  return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
  return result == ncclSystemError ? "unhandled system error" : result == ncclInvalidUsage ? "invalid usage" : "other error";
}

const char *ncclGetLastError(ncclComm_t comm) { return (void)comm, last_error; }

/* An id repeats the same eight random bytes, so that damage to it can be detected. */
ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  if (getrandom(id->internal, 8, 0) != 8) return ncclSystemError;
  for (int i = 8; i < NCCL_UNIQUE_ID_BYTES; i++) id->internal[i] = id->internal[i - 8];
  return ncclSuccess;
}

static ncclResult_t parse(const ncclConfig_t *given, bool *blocking) {
  const ncclConfig_t defaults = NCCL_CONFIG_INITIALIZER;
  ncclConfig_t config = defaults;
  REQUIRE(given && given->size <= sizeof config);
  memcpy(&config, given, given->size);
  REQUIRE(config.magic == defaults.magic && config.version >= NCCL_VERSION(2, 14, 0));
  REQUIRE(config.blocking == 0 || config.blocking == 1);
  REQUIRE(config.cgaClusterSize == defaults.cgaClusterSize && config.trafficClass == defaults.trafficClass);
  REQUIRE(config.minCTAs == defaults.minCTAs && config.maxCTAs == defaults.maxCTAs && !config.netName);
  REQUIRE(config.splitShare != 1);
  *blocking = config.blocking;
  return ncclSuccess;
}

static ncclComm_t create(uint64_t id, int rank, int size, int gpu, bool blocking) {
  ncclComm_t comm = malloc(sizeof *comm);
  *comm = (struct ncclComm){.id = id, .rank = rank, .size = size, .gpu = gpu, .blocking = blocking};
  wire_open(comm);
  standin_nccl_comms++;
  return comm;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *slot, int size, ncclUniqueId id, int rank, ncclConfig_t *config) {
  LOCKED;
  bool blocking;
  uint64_t number;
  if (injected(__func__)) {
    ncclGroupStart(); /* As the real one does when it finds no device. */
    return ncclSystemError;
  }
  TRY(parse(config, &blocking));
  REQUIRE(rank >= 0 && rank < size && size <= MAX_RANKS && standin_current_gpu() >= 0);
  memcpy(&number, id.internal, 8);
  REQUIRE(number && memcmp(id.internal, id.internal + 8, NCCL_UNIQUE_ID_BYTES - 8) == 0);
  *slot = create(number, rank, size, standin_current_gpu(), blocking);
  return in_progress(*slot);
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *slot, ncclConfig_t *config) {
  LOCKED;
  bool blocking;
  TRY(injected(__func__));
  TRY(check_ready(comm));
  TRY(parse(config, &blocking));
  REQUIRE(color >= 0 || color == NCCL_SPLIT_NOCOLOR);
  struct split *split = comm->split = malloc(sizeof *split);
  *split = (struct split){.mine = {color, key}, .slot = slot, .blocking = blocking};
  for (int i = 0; i < 2 * comm->size; i++)
    split->transfers[i] = (struct transfer){.label = {"ncclCommSplit", sizeof split->mine},
                                            .peer = i / 2,
                                            .is_send = i % 2,
                                            .data = (char *)(i % 2 ? &split->mine : &split->all[i / 2])};
  *slot = NCCL_COMM_NULL;
  comm->splits++;
  standin_nccl_splits++;
  return in_progress(comm);
}

static void advance_split(ncclComm_t comm) {
  struct split *split = comm->split;
  if (!wire_move(comm, split->transfers, 2 * comm->size)) return;
  if (split->mine.color != NCCL_SPLIT_NOCOLOR) {
    int rank = 0, size = 0;
    for (int peer = 0; peer < comm->size; peer++) {
      struct choice other = split->all[peer];
      if (other.color != split->mine.color) continue;
      size++;
      rank += other.key < split->mine.key || (other.key == split->mine.key && peer < comm->rank);
    }
    uint64_t id = (comm->id * 6364136223846793005u + comm->splits) * 6364136223846793005u + split->mine.color;
    if (!split->child) split->child = create(id, rank, size, comm->gpu, split->blocking);
    if (!(split->child->connected = wire_connect(split->child))) return;
    *split->slot = split->child;
  }
  free(split);
  comm->split = NULL;
}

/* What the real library does on threads of its own happens here. */
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
  LOCKED;
  REQUIRE(comm && !comm->aborted);
  if (!comm->error) comm->error = injected(__func__);
  if (!comm->connected) comm->connected = wire_connect(comm);
  if (comm->split) advance_split(comm);
  if (comm->finalizing && wire_finish(comm)) comm->finalizing = false, comm->finalized = true;
  if (comm->unlaunched && !comm->error && --comm->polls_until_launch == 0) {
    launch(comm->unlaunched);
    comm->unlaunched = NULL;
  }
  *state = is_busy(comm) ? ncclInProgress : comm->error;
  return ncclSuccess;
}

/* Its kernels stay on their streams, and end at the next wait. */
static ncclResult_t stop(ncclComm_t comm) {
  LOCKED;
  REQUIRE(comm && !comm->aborted);
  /* The real one's failure path would write through the null child, and crash. */
  if (comm->split && comm->split->mine.color == NCCL_SPLIT_NOCOLOR) MISUSE(a colour in a split that is aborted);
  if (comm->split && comm->split->child) stop(comm->split->child);
  comm->aborted = true;
  wire_close(comm);
  standin_nccl_comms--;
  return ncclSuccess;
}

/* It frees pinned memory, which waits for all work on the GPU. */
ncclResult_t ncclCommAbort(ncclComm_t comm) {
  TRY(stop(comm));
  standin_drain(comm->gpu);
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  LOCKED;
  TRY(injected(__func__));
  TRY(check_ready(comm));
  comm->finalizing = true;
  return in_progress(comm);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  REQUIRE(comm && comm->finalized && standin_current_gpu() == comm->gpu);
  while (standin_nccl_shared_proxy && !wire_peers_finished(comm)) usleep(1000);
  return ncclCommAbort(comm);
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t type,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
  LOCKED;
  TRY(check_ready(comm));
  REQUIRE(residence == ncclScalarHostImmediate && type >= ncclFloat16 && type <= ncclBfloat16);
  int index = 0;
  while (index < MAX_OPERATORS && comm->operators[index].used) index++;
  REQUIRE(index < MAX_OPERATORS);
  comm->operators[index] = (struct operator){true, type, load_float(type, scalar)};
  *op = ncclNumOps + index;
  return ncclSuccess;
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
  LOCKED;
  TRY(check_ready(comm));
  REQUIRE(op >= ncclNumOps && op < ncclNumOps + MAX_OPERATORS && comm->operators[op - ncclNumOps].used);
  comm->operators[op - ncclNumOps].used = false;
  return ncclSuccess;
}
