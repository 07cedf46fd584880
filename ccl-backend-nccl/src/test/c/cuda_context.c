/* The stand-in for libcuda: GPUs, contexts and modules. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda_state.h"

enum { MAX_DEPTH = 8 };

struct CUctx_st standin_contexts[MAX_GPUS];
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static __thread CUcontext stack[MAX_DEPTH];
static __thread int depth;
static bool initialised;

/* Tests read and set these. */
_Atomic long standin_violations, standin_pushed, standin_retains;
long standin_cards = MAX_CARDS, standin_driver_version = 12000;

int standin_lock(void) { return pthread_mutex_lock(&lock); }
void standin_unlock(int *unused) { (void)unused, pthread_mutex_unlock(&lock); }
int standin_current_gpu(void) { return depth ? (int)(stack[depth - 1] - standin_contexts) : -1; }
int standin_card(int gpu) { return gpu < MAX_CARDS ? gpu : standin_contexts[gpu].card; }
void standin_fault(int gpu) { standin_contexts[gpu].faulted = true; }

void standin_violation(const char *format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fprintf(stderr, "stand-in violation: %s\n", text);
  standin_violations++;
}

CUresult cuInit(unsigned flags) {
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  if (getenv("STANDIN_CARDS")) standin_cards = atol(getenv("STANDIN_CARDS"));
  initialised = true;
  return standin_cards ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) {
  *version = (int)standin_driver_version;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = error == CUDA_ERROR_NO_DEVICE         ? "no CUDA-capable device is detected"
          : error == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
                                                : "refused by the stand-in";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  REQUIRE(initialised, CUDA_ERROR_NOT_INITIALIZED);
  *count = (int)standin_cards;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  REQUIRE(initialised && ordinal >= 0 && ordinal < standin_cards, CUDA_ERROR_INVALID_DEVICE);
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  snprintf(name, length, "stand-in %d (not a GPU)", device);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  LOCKED;
  *context = &standin_contexts[device];
  (*context)->retains++;
  standin_retains++;
  return CUDA_SUCCESS;
}

static int reset(int gpu) {
  CUcontext context = &standin_contexts[gpu];
  int alive = standin_drop_streams(gpu) + standin_drop_memory(gpu) + context->modules + context->events;
  *context = (struct CUctx_st){.retains = context->retains, .generation = context->generation + 1};
  return alive;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  LOCKED;
  REQUIRE(standin_contexts[device].retains > 0, CUDA_ERROR_INVALID_CONTEXT);
  standin_retains--;
  int leaked = --standin_contexts[device].retains ? 0 : reset(device);
  REQUIRE(leaked == 0, CUDA_ERROR_INVALID_CONTEXT);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  LOCKED;
  reset(device);
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  REQUIRE(context >= standin_contexts && context < standin_contexts + MAX_GPUS, CUDA_ERROR_INVALID_CONTEXT);
  REQUIRE(context->retains > 0 && depth < MAX_DEPTH, CUDA_ERROR_INVALID_CONTEXT);
  stack[depth++] = context;
  standin_pushed++;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  REQUIRE(depth > 0, CUDA_ERROR_INVALID_CONTEXT);
  *context = stack[--depth];
  standin_pushed--;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  *context = depth ? stack[depth - 1] : NULL;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  IN_CONTEXT;
  *device = standin_card(gpu);
  return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
  LOCKED;
  int gpu = MAX_CARDS;
  while (gpu < MAX_GPUS && standin_contexts[gpu].retains) gpu++;
  REQUIRE(flags == 0 && gpu < MAX_GPUS, CUDA_ERROR_INVALID_VALUE);
  standin_contexts[gpu].card = device;
  cuDevicePrimaryCtxRetain(context, gpu);
  return cuCtxPushCurrent(*context);
}

CUresult cuCtxDestroy(CUcontext context) {
  if (depth && stack[depth - 1] == context) cuCtxPopCurrent(&context);
  return cuDevicePrimaryCtxRelease(context - standin_contexts);
}

/* A module or function handle is not an address. It encodes the context's generation, the GPU and
   the kernel. */
static uintptr_t handle(int gpu, unsigned kernel) {
  return (uintptr_t)(standin_contexts[gpu].generation + 1) << 32 | (uintptr_t)gpu << 16 | kernel;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  LOCKED;
  IN_CONTEXT;
  /* This proves that the kernels run here were translated from exactly the text that a real driver
     gets. */
  REQUIRE(strstr(standin_ptx, image), CUDA_ERROR_INVALID_PTX);
  standin_contexts[gpu].modules++;
  *module = (CUmodule)handle(gpu, 0);
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  LOCKED;
  IN_CONTEXT;
  REQUIRE((uintptr_t)module == handle(gpu, 0) && standin_contexts[gpu].modules > 0, CUDA_ERROR_INVALID_HANDLE);
  standin_contexts[gpu].modules--;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  LOCKED;
  IN_CONTEXT;
  REQUIRE((uintptr_t)module == handle(gpu, 0), CUDA_ERROR_INVALID_HANDLE);
  unsigned index = 0;
  while (standin_kernels[index].name && strcmp(standin_kernels[index].name, name)) index++;
  REQUIRE(standin_kernels[index].name, CUDA_ERROR_NOT_FOUND);
  *function = (CUfunction)handle(gpu, index + 1);
  return CUDA_SUCCESS;
}

struct launch {
  const struct kernel *kernel;
  struct grid grid;
};

/* Backwards, since a kernel may assume no order among its threads. */
static bool run_launch(void *argument) {
  struct launch *launch = argument;
  for (unsigned block = launch->grid.blocks; block-- > 0 && !launch->grid.faulted;)
    for (unsigned thread = launch->grid.threads; thread-- > 0;) launch->kernel->run(&launch->grid, block, thread);
  free(launch);
  return true;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                        unsigned threads_y, unsigned threads_z, unsigned shared, CUstream stream, void **arguments,
                        void **extra) {
  LOCKED;
  IN_CONTEXT;
  unsigned index = (uintptr_t)function & 0xffff;
  REQUIRE(index > 0 && (uintptr_t)function == handle(gpu, index), CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(standin_contexts[gpu].modules > 0, CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(blocks > 0 && blocks <= INT32_MAX && threads > 0 && threads <= 1024, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(blocks_y * blocks_z * threads_y * threads_z == 1 && !shared && !extra, CUDA_ERROR_NOT_SUPPORTED);
  struct launch *launch = malloc(sizeof *launch);
  *launch = (struct launch){&standin_kernels[index - 1], {.gpu = gpu, .blocks = blocks, .threads = threads}};
  for (unsigned i = 0; i < launch->kernel->parameters; i++) memcpy(&launch->grid.arguments[i], arguments[i], 8);
  return standin_enqueue(stream, gpu, run_launch, launch);
}
