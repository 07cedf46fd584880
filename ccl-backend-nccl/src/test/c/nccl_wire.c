/* The stand-in for libnccl: moving bytes. As between GPUs, a peer that is gone just looks slow. */
#define _GNU_SOURCE
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "nccl_state.h"

struct hello {
  int rank, size, gpu;
  char host[32];
};

/* If a test sets it, a broadcast's root ends once its proxy thread has the bytes, as on a network.
   That thread is then as slow as it may be: it sends only during ncclCommFinalize. */
long standin_nccl_slow_proxy;

/* As NCCL_MULTI_RANK_GPU_ENABLE, for tests that cannot set a variable. */
long standin_nccl_shared_cards;

static int new_socket(void) { return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }

static struct sockaddr_un address(ncclComm_t comm, int rank) {
  struct sockaddr_un name = {.sun_family = AF_UNIX};
  snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "ccl-nccl-standin-%lx-%d", comm->id, rank);
  return name;
}

void wire_open(ncclComm_t comm) {
  struct sockaddr_un name = address(comm, comm->rank);
  for (int peer = 0; peer < comm->size; peer++) comm->to[peer] = comm->from[peer] = -1;
  comm->listener = new_socket();
  if (bind(comm->listener, (struct sockaddr *)&name, sizeof name) || listen(comm->listener, MAX_RANKS))
    comm->error = MISUSE(an id and rank used once);
}

void wire_close(ncclComm_t comm) {
  close(comm->listener);
  for (int peer = 0; peer < comm->size; peer++) {
    if (comm->to[peer] >= 0) close(comm->to[peer]);
    if (comm->from[peer] >= 0) close(comm->from[peer]);
  }
}

bool wire_connect(ncclComm_t comm) {
  struct hello hello = {comm->rank, comm->size, comm->gpu, ""};
  if (getenv("NCCL_HOSTID")) snprintf(hello.host, sizeof hello.host, "%s", getenv("NCCL_HOSTID"));
  const struct hello mine = hello;
  for (int peer = 0; peer < comm->size; peer++) {
    if (comm->to[peer] >= 0) continue;
    struct sockaddr_un name = address(comm, peer);
    int link = new_socket();
    if (connect(link, (struct sockaddr *)&name, sizeof name) == 0 && send(link, &hello, sizeof hello, MSG_NOSIGNAL) > 0)
      comm->to[peer] = link;
    else close(link);
  }
  for (int link; (link = accept4(comm->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
    if (recv(link, &hello, sizeof hello, MSG_WAITALL) != sizeof hello) {
      close(link);
      continue;
    }
    comm->from[hello.rank] = link;
    if (hello.size != comm->size) comm->error = MISUSE(one size on all ranks);
    bool may_share = standin_nccl_shared_cards ||
                     (getenv("NCCL_MULTI_RANK_GPU_ENABLE") && standin_nccl_version >= NCCL_VERSION(2, 30, 0));
    if (hello.rank != comm->rank && hello.gpu == comm->gpu && !strcmp(hello.host, mine.host) && !may_share)
      comm->error = warn(ncclInvalidUsage, "Multiple Ranks are using the same GPU/Partition.");
  }
  for (int peer = 0; peer < comm->size; peer++)
    if (comm->to[peer] < 0 || comm->from[peer] < 0) return false;
  return true;
}

/* Moves the bytes from `start` to `start + length` of a transfer's label and data. */
static bool pump(struct transfer *t, int link, char *bytes, size_t start, size_t length) {
  while (t->moved < start + length) {
    char *next = bytes + (t->moved - start);
    size_t left = start + length - t->moved;
    ssize_t moved = t->is_send ? send(link, next, left, MSG_NOSIGNAL) : recv(link, next, left, MSG_DONTWAIT);
    if (moved <= 0) return false;
    t->moved += moved;
  }
  return true;
}

static bool move(ncclComm_t comm, struct transfer *t) {
  int link = t->is_send ? comm->to[t->peer] : comm->from[t->peer];
  if (standin_nccl_slow_proxy && t->is_send && t->peer != comm->rank && !comm->unsent &&
      !strcmp(t->label.function, "ncclBroadcast")) {
    comm->unsent = memcpy(malloc(sizeof *t), t, sizeof *t);
    comm->unsent->data = memcpy(malloc(t->label.bytes), t->data, t->label.bytes);
    return true;
  }
  if (!pump(t, link, (char *)(t->is_send ? &t->label : &t->arrived), 0, sizeof t->label)) return false;
  if (!t->is_send && memcmp(&t->label, &t->arrived, sizeof t->label)) {
    standin_violation("rank %d called %s for %lu bytes, but rank %d %s for %lu, or with other arguments", comm->rank,
                      t->label.function, t->label.bytes, t->peer, t->arrived.function, t->arrived.bytes);
    comm->error = warn(ncclInvalidUsage, "the ranks' calls differ");
    return false;
  }
  if (!pump(t, link, t->data, sizeof t->label, t->label.bytes)) return false;
  char receipt = 0;
  if (t->is_send) return recv(link, &receipt, 1, 0) == 1;
  send(link, &receipt, 1, MSG_NOSIGNAL);
  return true;
}

bool wire_finish(ncclComm_t comm) {
  if (comm->unsent && !move(comm, comm->unsent)) return false;
  for (int peer = 0; peer < comm->size; peer++) shutdown(comm->to[peer], SHUT_WR);
  return true;
}

bool wire_peers_finished(ncclComm_t comm) {
  for (int peer = 0; peer < comm->size; peer++)
    if (poll(&(struct pollfd){comm->from[peer], POLLRDHUP, 0}, 1, 0) == 0) return false;
  return true;
}

bool wire_move(ncclComm_t comm, struct transfer *transfers, int count) {
  bool all = true, busy[2][MAX_RANKS] = {0};
  for (struct transfer *t = transfers; t < transfers + count; t++) {
    if (!t->done && !busy[t->is_send][t->peer] && !comm->error) t->done = move(comm, t);
    busy[t->is_send][t->peer] |= !t->done;
    all &= t->done;
  }
  return all;
}
