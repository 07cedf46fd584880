/* The stand-in for libcuda: streams and events. Work runs as late as it legally can. */
#include <stdlib.h>
#include <unistd.h>

#include "cuda_state.h"

struct work {
  struct work *next;
  standin_step step;
  void *argument;
};

/* Never freed, so that use of a stale handle can be reported. */
struct CUstream_st {
  struct CUstream_st *next;
  struct work *first, *last;
  unsigned long enqueued, completed, queried;
  int gpu;
  bool alive, capturing;
};

struct CUevent_st {
  CUstream stream;
  unsigned long position;
};

static CUstream streams;
static struct CUstream_st default_streams[MAX_GPUS];

static _Atomic int captures;
static __thread CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool standin_breaks_capture(void) { return captures > 0 && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED; }

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  CUstreamCaptureMode before = capture_mode;
  REQUIRE(*mode <= CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_ERROR_INVALID_VALUE);
  capture_mode = *mode;
  *mode = before;
  return CUDA_SUCCESS;
}

static CUstream lookup(CUstream handle, int gpu) {
  if (!handle) {
    default_streams[gpu].gpu = gpu;
    return &default_streams[gpu];
  }
  return handle->alive && handle->gpu == gpu ? handle : NULL;
}

#define ON_STREAM(handle)                  \
  CUstream stream = lookup(handle, gpu);   \
  REQUIRE(stream, CUDA_ERROR_INVALID_HANDLE)

static bool advance(CUstream stream, unsigned long position) {
  while (stream->completed < position) {
    struct work *work = stream->first;
    if (!work->step(work->argument)) return false;
    stream->first = work->next;
    stream->completed++;
    free(work);
  }
  return true;
}

static CUresult progress(CUstream stream) {
  LOCKED;
  bool idle = advance(stream, stream->enqueued);
  return standin_contexts[stream->gpu].faulted ? CUDA_ERROR_ILLEGAL_ADDRESS : idle ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult standin_enqueue(CUstream handle, int gpu, standin_step step, void *argument) {
  LOCKED;
  ON_STREAM(handle);
  REQUIRE(!stream->capturing, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  struct work *work = malloc(sizeof *work);
  *work = (struct work){NULL, step, argument};
  *(stream->first ? &stream->last->next : &stream->first) = work;
  stream->last = work;
  stream->enqueued++;
  return CUDA_SUCCESS;
}

static bool all_idle(int gpu) {
  LOCKED;
  bool idle = progress(lookup(NULL, gpu)) != CUDA_ERROR_NOT_READY;
  for (CUstream s = streams; s; s = s->next) idle &= s->gpu != gpu || progress(s) != CUDA_ERROR_NOT_READY;
  return idle;
}

void standin_drain(int gpu) {
  while (!all_idle(gpu)) usleep(50);
}

int standin_drop_streams(int gpu) {
  int alive = 0;
  for (CUstream *link = &streams; *link;) {
    CUstream s = *link;
    if (s->gpu == gpu) alive += s->alive, s->alive = false, *link = s->next;
    else link = &s->next;
  }
  default_streams[gpu] = (struct CUstream_st){0};
  return alive;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  LOCKED;
  IN_CONTEXT;
  REQUIRE(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_NOT_SUPPORTED);
  *stream = malloc(sizeof **stream);
  **stream = (struct CUstream_st){.next = streams, .gpu = gpu, .alive = true};
  streams = *stream;
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream handle) {
  LOCKED;
  IN_CONTEXT;
  ON_STREAM(handle);
  stream->alive = false;
  REQUIRE(!stream->first || standin_contexts[gpu].faulted, CUDA_ERROR_NOT_READY);
  return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle) {
  LOCKED;
  IN_CONTEXT;
  ON_STREAM(handle);
  REQUIRE(!standin_breaks_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  if (stream->first && stream->queried != stream->enqueued) {
    stream->queried = stream->enqueued;
    return CUDA_ERROR_NOT_READY; /* The first query after new work never finds it done. */
  }
  return progress(stream);
}

CUresult cuStreamSynchronize(CUstream handle) {
  IN_CONTEXT;
  ON_STREAM(handle);
  REQUIRE(!standin_breaks_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  CUresult result;
  while ((result = progress(stream)) == CUDA_ERROR_NOT_READY) usleep(50);
  return result;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  IN_CONTEXT;
  REQUIRE(!stream || stream->alive, CUDA_ERROR_INVALID_HANDLE);
  *context = &standin_contexts[stream ? stream->gpu : gpu];
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  IN_CONTEXT;
  ON_STREAM(handle);
  REQUIRE(mode == CU_STREAM_CAPTURE_MODE_GLOBAL, CUDA_ERROR_NOT_SUPPORTED);
  stream->capturing = true;
  captures++;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  IN_CONTEXT;
  ON_STREAM(handle);
  stream->capturing = false;
  captures--;
  *graph = NULL;
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
  IN_CONTEXT;
  ON_STREAM(handle);
  *status = stream->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  LOCKED;
  IN_CONTEXT;
  REQUIRE(flags == CU_EVENT_DISABLE_TIMING, CUDA_ERROR_NOT_SUPPORTED);
  *event = calloc(1, sizeof **event);
  standin_contexts[gpu].events++;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  LOCKED;
  IN_CONTEXT;
  free(event);
  standin_contexts[gpu].events--;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  LOCKED;
  IN_CONTEXT;
  ON_STREAM(handle);
  *event = (struct CUevent_st){stream, stream->enqueued};
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
  LOCKED;
  IN_CONTEXT;
  REQUIRE(event->stream && !standin_breaks_capture(), CUDA_ERROR_INVALID_VALUE);
  bool done = advance(event->stream, event->position);
  return standin_contexts[gpu].faulted ? CUDA_ERROR_ILLEGAL_ADDRESS : done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

static bool await_event(void *argument) {
  CUevent event = argument;
  if (!advance(event->stream, event->position)) return false;
  free(event);
  return true;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  IN_CONTEXT;
  REQUIRE(flags == 0 && event->stream, CUDA_ERROR_INVALID_VALUE);
  CUevent snapshot = malloc(sizeof *snapshot);
  *snapshot = *event;
  return standin_enqueue(stream, gpu, await_event, snapshot);
}

CUresult standin_enqueue_in_order(struct chain *chain, CUstream handle, int gpu, standin_step step, void *argument) {
  LOCKED;
  ON_STREAM(handle);
  if (chain->stream && chain->stream != stream) {
    CUevent earlier = malloc(sizeof *earlier);
    *earlier = (struct CUevent_st){chain->stream, chain->position};
    standin_enqueue(handle, gpu, await_event, earlier);
  }
  CUresult result = standin_enqueue(handle, gpu, step, argument);
  *chain = (struct chain){stream, stream->enqueued};
  return result;
}
