/* The state of the stand-in for libcuda. */
#include "standin.h"

enum { MAX_GPUS = 16 };

struct CUctx_st {
  int retains, modules, events;
  unsigned generation; /* A reset makes every older handle stale. */
  bool faulted;
};
extern struct CUctx_st standin_contexts[MAX_GPUS];

/* Each frees a GPU's resources of one kind, and returns how many were still alive. */
int standin_drop_memory(int gpu);
int standin_drop_streams(int gpu);

/* Returns the host's view of pinned memory, or NULL. */
void *standin_pinned(uint64_t address, size_t bytes);

/* Blocks until all the GPU's streams are idle, as the real frees do. */
void standin_drain(int gpu);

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
