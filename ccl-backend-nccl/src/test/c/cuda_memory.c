/* The stand-in for libcuda: memory. A device address is a host address with a bit set that no
 * x86-64 address has, so the host faults if it touches one. */
#include <stdlib.h>
#include <string.h>

#include "cuda_state.h"

static const uint64_t ON_GPU = 1ULL << 62;
enum { ALIGNMENT = 256, JUNK = 0xa5 };

static struct allocation {
  struct allocation *next;
  uint64_t start;
  size_t bytes;
  int gpu;
  unsigned long long id;
  size_t reserved, mapping; /* As from cuMemAddressReserve, and from each cuMemMap. */
} *allocations;

/* Tests read and set these. The sizes are of device memory, over all GPUs. */
long standin_capacity = 12L << 30, standin_used, standin_peak, standin_allocations;

/* If these are set, the next allocation imitates cuMemMap: it is the start of a longer reserved
   range, and consists of mappings of equal size. */
long standin_reserved, standin_mapping;

static char *host_view(uint64_t address) { return (char *)(address & ~ON_GPU); }

static struct allocation *find(uint64_t address, size_t bytes) {
  for (struct allocation *a = allocations; a; a = a->next)
    if (address >= a->start && address < a->start + a->bytes && bytes <= a->start + a->bytes - address) return a;
  return NULL;
}

static struct allocation *find_on_gpu(uint64_t address, size_t bytes, int gpu) {
  struct allocation *a = find(address, bytes);
  if (a && a->gpu == gpu && (address & ON_GPU)) return a;
  standin_violation("%zu bytes at %#lx lie in no allocation of card %d", bytes, address, gpu);
  return NULL;
}

void *standin_resolve(uint64_t address, size_t bytes, int gpu) {
  LOCKED;
  return find_on_gpu(address, bytes, gpu) ? host_view(address) : NULL;
}

void *standin_pinned(uint64_t address, size_t bytes) {
  return !(address & ON_GPU) && find(address, bytes) ? host_view(address) : NULL;
}

void *standin_access(struct grid *grid, uint64_t address, unsigned bytes) {
  if (grid->faulted) return &grid->nowhere;
  if (address % bytes) standin_violation("a kernel's access of %u bytes at %#lx is misaligned", bytes, address);
  struct allocation *a = address % bytes ? NULL : find_on_gpu(address, bytes, grid->gpu);
  if (!a) {
    grid->faulted = true;
    standin_fault(grid->gpu);
    return &grid->nowhere;
  }
  grid->seen[grid->next_seen++ % 4] = (struct range){a->start, a->start + a->bytes, host_view(a->start)};
  return host_view(address);
}

static CUresult allocate(uint64_t *address, size_t bytes, uint64_t mark) {
  LOCKED;
  IN_CONTEXT;
  REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(!standin_breaks_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  void *memory;
  if (mark && (standin_used > standin_capacity || bytes > (size_t)(standin_capacity - standin_used)))
    return CUDA_ERROR_OUT_OF_MEMORY;
  if (posix_memalign(&memory, ALIGNMENT, bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
  memset(memory, JUNK, bytes);
  struct allocation *a = malloc(sizeof *a);
  *address = (uint64_t)memory | mark;
  *a = (struct allocation){allocations, *address, bytes, gpu, ++standin_allocations,
                           standin_reserved ? (size_t)standin_reserved : bytes,
                           standin_mapping ? (size_t)standin_mapping : 2 * bytes};
  standin_reserved = standin_mapping = 0;
  allocations = a;
  if (mark) standin_used += bytes;
  if (standin_used > standin_peak) standin_peak = standin_used;
  return CUDA_SUCCESS;
}

static void drop(struct allocation **link) {
  struct allocation *a = *link;
  *link = a->next;
  if (a->start & ON_GPU) standin_used -= a->bytes;
  free(host_view(a->start));
  free(a);
}

static CUresult release(uint64_t address, uint64_t mark) {
  IN_CONTEXT;
  REQUIRE(!standin_breaks_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  standin_drain(gpu);
  LOCKED;
  struct allocation **link = &allocations;
  while (*link && (*link)->start != address) link = &(*link)->next;
  REQUIRE(*link && (*link)->gpu == gpu && (address & ON_GPU) == mark, CUDA_ERROR_INVALID_VALUE);
  drop(link);
  return CUDA_SUCCESS;
}

int standin_drop_memory(int gpu) {
  int dropped = 0;
  for (struct allocation **link = &allocations; *link;)
    if ((*link)->gpu == gpu) drop(link), dropped++;
    else link = &(*link)->next;
  return dropped;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) { return allocate((uint64_t *)address, bytes, ON_GPU); }
CUresult cuMemFree(CUdeviceptr address) { return release(address, ON_GPU); }
CUresult cuMemFreeHost(void *address) { return release((uint64_t)address, 0); }

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
  REQUIRE(flags == 0, CUDA_ERROR_NOT_SUPPORTED);
  return allocate((uint64_t *)address, bytes, 0);
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
  LOCKED;
  IN_CONTEXT;
  struct allocation *a = find(address, 1);
  if (!a) return CUDA_ERROR_INVALID_VALUE;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: *(CUcontext *)data = &standin_contexts[a->gpu]; break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      *(unsigned *)data = address & ON_GPU ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
      break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: *(unsigned long long *)data = a->id; break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)data = standin_card(a->gpu); break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)data = a->start; break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)data = a->reserved; break;
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: *(CUdeviceptr *)data = address - (address - a->start) % a->mapping; break;
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: *(size_t *)data = a->mapping; break;
    default: REQUIRE(!"a known attribute", CUDA_ERROR_NOT_SUPPORTED);
  }
  return CUDA_SUCCESS;
}

/* A copy, or a fill if there is no source. Its addresses are checked again when it runs. */
struct transfer {
  uint64_t to, from;
  size_t bytes;
  int gpu, value;
};

static void *either(uint64_t address, size_t bytes, int gpu) {
  void *pinned = standin_pinned(address, bytes);
  struct allocation *a = find(address, bytes);
  return pinned ? pinned : standin_resolve(address, bytes, a && standin_card(a->gpu) == standin_card(gpu) ? a->gpu : gpu);
}

static bool run_transfer(void *argument) {
  struct transfer *t = argument;
  void *to = either(t->to, t->bytes, t->gpu), *from = t->from ? either(t->from, t->bytes, t->gpu) : to;
  if (!to || !from) standin_fault(t->gpu);
  else if (t->from) memcpy(to, from, t->bytes);
  else memset(to, t->value, t->bytes);
  free(t);
  return true;
}

static CUresult transfer(uint64_t to, uint64_t from, int value, size_t bytes, CUstream stream) {
  LOCKED;
  IN_CONTEXT;
  REQUIRE(either(to, bytes, gpu) && (!from || either(from, bytes, gpu)), CUDA_ERROR_INVALID_VALUE);
  struct transfer *t = malloc(sizeof *t);
  *t = (struct transfer){to, from, bytes, gpu, value};
  return standin_enqueue(stream, gpu, run_transfer, t);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  REQUIRE(from && (to + bytes <= from || from + bytes <= to), CUDA_ERROR_INVALID_VALUE);
  return transfer(to, from, 0, bytes, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return transfer(to, 0, value, bytes, stream);
}
