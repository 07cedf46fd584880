/* The state of the stand-in for libnccl. Ranks talk over abstract Unix sockets, one for each
 * direction of each pair, so they may be threads or processes. */
#include <nccl.h>

#include "standin.h"

enum { MAX_RANKS = 32, MAX_OPERATORS = 4 };

/* What both ends of a transfer must agree on. On a mismatch the real library would hang or corrupt
   memory. */
struct label {
  char function[24];
  uint64_t bytes;
  int type, op, root, grouped;
};

/* A send is complete only when its receive is. */
struct transfer {
  struct label label, arrived;
  int peer;
  bool is_send, done;
  char *data;
  size_t moved;
};

/* Never freed, so that use of a stale handle can be reported. */
struct ncclComm {
  uint64_t id;
  int rank, size, gpu, listener, to[MAX_RANKS], from[MAX_RANKS];
  bool blocking, aborted, connected, finalizing, finalized;
  struct chain kernels; /* They run in order, whichever streams they are on. */
  struct transfer *unsent; /* What the proxy thread still has to send. */
  ncclResult_t error;
  struct job *unlaunched;
  int polls_until_launch;
  struct split *split;
  unsigned splits;
  struct operator { bool used; ncclDataType_t type; double factor; } operators[MAX_OPERATORS];
};

/* Each does what it can without blocking, and returns whether all is done. */
bool wire_connect(ncclComm_t comm);
bool wire_move(ncclComm_t comm, struct transfer *transfers, int count);
void wire_open(ncclComm_t comm);
void wire_close(ncclComm_t comm);

/* Sends what is unsent, then tells the peers that nothing more will come. Returns whether it has. */
bool wire_finish(ncclComm_t comm);
bool wire_peers_finished(ncclComm_t comm);

/* Sets the last error, as NCCL's WARN does, and returns the result. */
ncclResult_t warn(ncclResult_t result, const char *text);

/* Returns an error if a test has asked for this function to fail. */
ncclResult_t injected(const char *function);

/* Returns an error unless the communicator may take a call from this thread now. */
ncclResult_t check_ready(ncclComm_t comm);

/* Records that this thread has an unfinished call on the communicator. */
ncclResult_t in_progress(ncclComm_t comm);

void launch(struct job *job);

size_t type_size(ncclDataType_t type);
double load_float(ncclDataType_t type, const void *element);

/* Reduces `operands` consecutive arrays, as inexactly as NCCL may. */
void fold(ncclDataType_t type, ncclRedOp_t op, double factor, void *target, const char *source, int operands, size_t count);

extern long standin_nccl_version;

#define MISUSE(condition)                                                   \
  (standin_violation("%s needs %s", __func__, #condition), warn(ncclInvalidUsage, #condition))
#define REQUIRE(condition)                      \
  do {                                          \
    if (!(condition)) return MISUSE(condition); \
  } while (0)
#define TRY(call)                    \
  do {                               \
    ncclResult_t result_ = (call);   \
    if (result_) return result_;     \
  } while (0)
