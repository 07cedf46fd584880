/* The stand-in for libnccl: groups and collectives. A group becomes one job on its stream. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nccl_state.h"

enum { EVERYONE = -1, NOBODY = -2, MAX_CALLS = 256, IS_REDUCTION = 1, SPREADS = 2, COLLECTS = 4 };

/* Each call is a pattern: whom this rank sends to and receives from, and whether its input
 * (SPREADS) or output (COLLECTS) has a block for each rank. */
struct call {
  const char *function;
  int shape, destination, source, root;
  uint64_t input, output;
  size_t count;
  ncclDataType_t type;
  ncclRedOp_t op;
  double factor;
  char *operands;
};

struct job {
  ncclComm_t comm;
  cudaStream_t stream;
  struct call calls[MAX_CALLS];
  int call_count, collectives, transfer_count;
  struct transfer *transfers;
};

/* Tests read these. */
_Atomic long standin_nccl_open_groups, standin_nccl_calls, standin_nccl_launches;

static __thread int depth;
static __thread ncclResult_t group_error;
static __thread struct job *group;

static size_t block_bytes(const struct call *c) { return c->count * type_size(c->type); }
static bool includes(int whom, int peer) { return whom == EVERYONE || whom == peer; }
static bool is_transfer(const struct call *c) { return strcmp(c->function, "a send or receive") == 0; }

static char *side(ncclComm_t comm, const struct call *c, bool is_input) {
  bool wide = c->shape & (is_input ? SPREADS : COLLECTS);
  return standin_resolve(is_input ? c->input : c->output, block_bytes(c) * (wide ? comm->size : 1), comm->gpu);
}

static bool plan_side(struct job *job, struct call *c, bool is_send) {
  ncclComm_t comm = job->comm;
  int whom = is_send ? c->destination : c->source;
  if (whom == NOBODY) return true;
  char *data = side(comm, c, is_send);
  if (!data) return false;
  bool wide = c->shape & (is_send ? SPREADS : COLLECTS | IS_REDUCTION);
  if (!is_send && (c->shape & IS_REDUCTION)) data = c->operands = malloc(comm->size * block_bytes(c));
  for (int peer = 0; peer < comm->size; peer++) {
    if (!includes(whom, peer)) continue;
    struct transfer *t = &job->transfers[job->transfer_count++];
    *t = (struct transfer){.peer = peer, .is_send = is_send, .data = data + (wide ? peer * block_bytes(c) : 0)};
    t->label = (struct label){"", block_bytes(c), c->type, c->op > ncclNumOps ? ncclNumOps : c->op, c->root,
                              is_transfer(c) ? 0 : job->collectives};
    snprintf(t->label.function, sizeof t->label.function, "%s", c->function);
  }
  return true;
}

static bool discard(struct job *job) {
  for (int i = 0; i < job->call_count; i++) free(job->calls[i].operands);
  free(job->transfers);
  free(job);
  return true;
}

static bool run(void *argument) {
  struct job *job = argument;
  ncclComm_t comm = job->comm;
  if (comm->aborted) return discard(job);
  if (!job->transfers) {
    job->transfers = malloc(2 * job->call_count * comm->size * sizeof *job->transfers);
    for (struct call *c = job->calls; c < job->calls + job->call_count; c++)
      if (!plan_side(job, c, true) || !plan_side(job, c, false)) return standin_fault(comm->gpu), discard(job);
  }
  if (!wire_move(comm, job->transfers, job->transfer_count)) return false;
  for (struct call *c = job->calls; c < job->calls + job->call_count; c++)
    if (c->operands) fold(c->type, c->op, c->factor, side(comm, c, false), c->operands, comm->size, c->count);
  return discard(job);
}

void launch(struct job *job) {
  ncclComm_t comm = job->comm;
  standin_nccl_launches++;
  if (standin_enqueue_in_order(&comm->kernels, (CUstream)job->stream, comm->gpu, run, job))
    comm->error = ncclUnhandledCudaError;
}

ncclResult_t ncclGroupStart(void) {
  depth++;
  standin_nccl_open_groups++;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
  LOCKED;
  if (depth == 0) return warn(ncclInvalidUsage, "ncclGroupEnd: not in a group call.");
  standin_nccl_open_groups--;
  if (--depth > 0) return ncclSuccess;
  struct job *job = group;
  ncclResult_t error = group_error;
  group = NULL;
  group_error = ncclSuccess;
  if (!job) return error;
  if (error) return discard(job), error;
  job->comm->unlaunched = job;
  job->comm->polls_until_launch = 2;
  return in_progress(job->comm);
}

/* The two sides of a call are disjoint, or in place exactly as nccl.h defines it. */
static ncclResult_t check_overlap(ncclComm_t comm, const struct call *c) {
  size_t block = block_bytes(c), all = comm->size * block, mine = comm->rank * block;
  bool spreads = c->shape & SPREADS, collects = c->shape & COLLECTS;
  bool disjoint = c->input + (spreads ? all : block) <= c->output || c->output + (collects ? all : block) <= c->input;
  bool in_place = !(spreads && collects) && c->input + (spreads ? mine : 0) == c->output + (collects ? mine : 0);
  REQUIRE(disjoint || in_place);
  return ncclSuccess;
}

/* A receive may overlap a send only when the rank sends to itself in place. */
static ncclResult_t check_transfers(ncclComm_t comm, const struct call *send, const struct call *receive) {
  if (!is_transfer(send) || !is_transfer(receive) || send->destination == NOBODY || receive->source == NOBODY)
    return ncclSuccess;
  bool disjoint = send->input + block_bytes(send) <= receive->output || receive->output + block_bytes(receive) <= send->input;
  REQUIRE(disjoint || (send->input == receive->output && send->destination == comm->rank && receive->source == comm->rank));
  return ncclSuccess;
}

static ncclResult_t add(struct call c, const char *name, ncclComm_t comm, cudaStream_t stream) {
  TRY(injected(name));
  TRY(check_ready(comm));
  REQUIRE(type_size(c.type) && c.count > 0 && c.root >= 0 && c.root < comm->size);
  REQUIRE(c.destination < comm->size && c.source < comm->size);
  REQUIRE((c.input | c.output) % type_size(c.type) == 0);
  REQUIRE(c.destination == NOBODY || side(comm, &c, true));
  REQUIRE(c.source == NOBODY || side(comm, &c, false));
  /* NCCL_CHECK_POINTERS=1 checks both sides of these on every rank. */
  if (!strcmp(name, "ncclGather") || !strcmp(name, "ncclScatter"))
    REQUIRE(standin_resolve(c.input, 1, comm->gpu) && standin_resolve(c.output, 1, comm->gpu));
  if (c.destination != NOBODY && c.source != NOBODY) TRY(check_overlap(comm, &c));
  c.factor = 1;
  if (c.op >= ncclNumOps) {
    REQUIRE(c.op < ncclNumOps + MAX_OPERATORS);
    struct operator operator = comm->operators[c.op - ncclNumOps];
    REQUIRE(operator.used && operator.type == c.type);
    c.factor = operator.factor;
  }
  if (!group) {
    group = calloc(1, sizeof *group);
    group->comm = comm;
    group->stream = stream;
  }
  REQUIRE(group->comm == comm && group->stream == stream && group->call_count < MAX_CALLS);
  for (int i = 0; i < group->call_count; i++) {
    TRY(check_transfers(comm, &c, &group->calls[i]));
    TRY(check_transfers(comm, &group->calls[i], &c));
  }
  group->collectives += !is_transfer(&c);
  group->calls[group->call_count++] = c;
  standin_nccl_calls++;
  return ncclSuccess;
}

static ncclResult_t submit(struct call c, const char *name, ncclComm_t comm, cudaStream_t stream) {
  LOCKED;
  ncclGroupStart();
  ncclResult_t result = add(c, name, comm, stream);
  if (result) group_error = result;
  ncclResult_t ended = ncclGroupEnd();
  return result ? result : ended;
}

#define SUBMIT(function, shape, destination, source, root, input, output, op)                                \
  submit((struct call){function, shape, destination, source, root, (uint64_t)(input), (uint64_t)(output), count, \
                       type, op, 0, NULL}, __func__, comm, stream)
#define ON_ROOT (comm->rank == root ? EVERYONE : NOBODY)
#define SIDES const void *input, void *output, size_t count, ncclDataType_t type
#define WHERE ncclComm_t comm, cudaStream_t stream
#define SINCE_2_28 REQUIRE(standin_nccl_version >= NCCL_VERSION(2, 28, 3))

ncclResult_t ncclAllReduce(SIDES, ncclRedOp_t op, WHERE) {
  return SUBMIT(__func__, IS_REDUCTION, EVERYONE, EVERYONE, 0, input, output, op);
}

ncclResult_t ncclReduce(SIDES, ncclRedOp_t op, int root, WHERE) {
  return SUBMIT(__func__, IS_REDUCTION, root, ON_ROOT, root, input, output, op);
}

ncclResult_t ncclReduceScatter(SIDES, ncclRedOp_t op, WHERE) {
  return SUBMIT(__func__, IS_REDUCTION | SPREADS, EVERYONE, EVERYONE, 0, input, output, op);
}

ncclResult_t ncclBroadcast(SIDES, int root, WHERE) { return SUBMIT(__func__, 0, ON_ROOT, root, root, input, output, 0); }

ncclResult_t ncclAllGather(SIDES, WHERE) { return SUBMIT(__func__, COLLECTS, EVERYONE, EVERYONE, 0, input, output, 0); }

ncclResult_t ncclAlltoAll(SIDES, WHERE) {
  SINCE_2_28;
  return SUBMIT(__func__, SPREADS | COLLECTS, EVERYONE, EVERYONE, 0, input, output, 0);
}

ncclResult_t ncclGather(SIDES, int root, WHERE) {
  SINCE_2_28;
  return SUBMIT(__func__, COLLECTS, root, ON_ROOT, root, input, output, 0);
}

ncclResult_t ncclScatter(SIDES, int root, WHERE) {
  SINCE_2_28;
  return SUBMIT(__func__, SPREADS, ON_ROOT, root, root, input, output, 0);
}

ncclResult_t ncclSend(const void *input, size_t count, ncclDataType_t type, int peer, WHERE) {
  REQUIRE(peer >= 0);
  return SUBMIT("a send or receive", 0, peer, NOBODY, 0, input, NULL, 0);
}

ncclResult_t ncclRecv(void *output, size_t count, ncclDataType_t type, int peer, WHERE) {
  REQUIRE(peer >= 0);
  return SUBMIT("a send or receive", 0, NOBODY, peer, 0, NULL, output, 0);
}
