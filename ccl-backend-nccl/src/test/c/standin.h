/* What the stand-ins for libcuda and libnccl share. They exist for tests alone, and are as
 * unforgiving as the real libraries' documentation allows: a broken rule is printed, counted and
 * answered with an error. */
#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One recursive lock guards all state. LOCKED holds it to the end of the block. */
int standin_lock(void);
void standin_unlock(int *unused);
#define LOCKED __attribute__((cleanup(standin_unlock))) int lock_ = standin_lock()

void standin_violation(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns the GPU whose context is current on this thread, or -1. */
int standin_current_gpu(void);

/* Returns the host's view of a range of a GPU's memory, or reports it and returns NULL. */
void *standin_resolve(uint64_t address, size_t bytes, int gpu);

/* Makes every later wait on the GPU fail, as a fault in a kernel does. */
void standin_fault(int gpu);

/* Blocks until all the GPU's streams are idle, as the real frees do. */
void standin_drain(int gpu);

/* Work runs only while its stream is waited on. A step never blocks, and frees its argument when
 * it returns true. */
typedef bool (*standin_step)(void *argument);
CUresult standin_enqueue(CUstream stream, int gpu, standin_step step, void *argument);

/* As standin_enqueue, but the step also waits for the one last enqueued with the same `chain`. */
struct chain {
  CUstream stream;
  unsigned long position;
};
CUresult standin_enqueue_in_order(struct chain *chain, CUstream stream, int gpu, standin_step step, void *argument);

/* A kernel, translated from PTX, runs as one call for each thread of its grid. */
struct grid {
  int gpu;
  unsigned blocks, threads;
  uint64_t arguments[8];
  struct range { uint64_t start, end; char *host; } seen[4];
  unsigned next_seen;
  bool faulted;
  uint64_t nowhere;
};
struct kernel {
  const char *name;
  unsigned parameters;
  void (*run)(struct grid *grid, unsigned block, unsigned thread);
};
extern const struct kernel standin_kernels[];
extern const char standin_ptx[];
void *standin_access(struct grid *grid, uint64_t address, unsigned bytes);
