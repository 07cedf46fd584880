/* The state of the stand-in for libcuda. */
#include "standin.h"

/* A "GPU" here is a context. The first MAX_CARDS are the cards' primary ones, and cuCtxCreate gives
   out the rest. Kernels reach only their own context's memory; copies reach all on the card. */
enum { MAX_CARDS = 16, MAX_GPUS = 24 };

struct CUctx_st {
  int retains, modules, events;
  unsigned generation; /* A reset makes every older handle stale. */
  bool faulted;
  int card; /* Only of one that is not primary. */
};
extern struct CUctx_st standin_contexts[MAX_GPUS];

/* Each frees a GPU's resources of one kind, and returns how many were still alive. */
int standin_drop_memory(int gpu);
int standin_drop_streams(int gpu);

/* Returns the host's view of pinned memory, or NULL. */
void *standin_pinned(uint64_t address, size_t bytes);

int standin_card(int gpu);

/* Returns whether a call that may wait would break a graph capture that is in global mode. */
bool standin_breaks_capture(void);

#define REQUIRE(condition, error)                              \
  do {                                                         \
    if (!(condition)) {                                        \
      standin_violation("%s needs %s", __func__, #condition);  \
      return error;                                            \
    }                                                          \
  } while (0)

/* Declares `gpu`, the current one. */
#define IN_CONTEXT                                                                      \
  int gpu = standin_current_gpu();                                                      \
  REQUIRE(gpu >= 0 && standin_contexts[gpu].retains > 0, CUDA_ERROR_INVALID_CONTEXT)
