/* Prints outcomes that the MPI standard leaves open or that are easy to get wrong, on 4 ranks.
   Outcomes.java makes the same calls, and must print the same lines. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int rank;
static unsigned seed = 1;

static int draw(int bound) {
  seed = seed * 1103515245u + 12345u;
  return (int)((seed >> 16) & 0x7fff) % bound;
}

/* The values of these constants differ between libraries. */
static int plain(int value) {
  return value == MPI_UNDEFINED ? -100 : value == MPI_PROC_NULL ? -200 : value;
}

/* Rank 0 prints every rank's values. */
static void show(const char *name, int count, const int *values) {
  int all[4 * 64];
  MPI_Gather(values, count, MPI_INT, all, count, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    printf("%s:", name);
    for (int i = 0; i < 4 * count; i++) printf(" %d", all[i]);
    printf("\n");
  }
}

static MPI_Datatype random_type(int depth) {
  MPI_Datatype basic[] = {MPI_BYTE, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_SHORT_INT, MPI_DOUBLE_INT};
  if (depth == 0) return basic[draw(6)];
  MPI_Datatype old = random_type(depth - 1), made;
  int kind = draw(6), lengths[2], starts[2];
  for (int i = 0; i < 2; i++) {
    lengths[i] = 1 + draw(2);
    starts[i] = draw(5);
  }
  MPI_Aint bytes[] = {8 * starts[0], 8 * starts[1]};
  if (kind == 0) MPI_Type_contiguous(lengths[0], old, &made);
  if (kind == 1) MPI_Type_vector(2, lengths[0], starts[0], old, &made);
  if (kind == 2) MPI_Type_indexed(2, lengths, starts, old, &made);
  if (kind == 3) MPI_Type_create_hvector(2, lengths[0], bytes[0], old, &made);
  if (kind == 4) MPI_Type_create_resized(old, bytes[0], 8 + bytes[1], &made);
  if (kind == 5) MPI_Type_create_struct(2, lengths, bytes, (MPI_Datatype[]){old, random_type(depth - 1)}, &made);
  return made;
}

static void datatypes(void) {
  static signed char source[1 << 16], packed[1 << 16];
  for (int i = 0; i < 1 << 16; i++) source[i] = (signed char)(i * 31 + i / 256);
  seed += rank;
  for (int trial = 0; trial < 100; trial++) {
    MPI_Datatype type;
    MPI_Type_create_struct(1, (int[]){1}, (MPI_Aint[]){0}, (MPI_Datatype[]){random_type(1 + trial % 3)}, &type);
    MPI_Type_commit(&type);
    MPI_Aint lb, extent, true_lb, true_extent;
    int end = 0, elements, items;
    unsigned hash = 0;
    MPI_Type_get_extent(type, &lb, &extent);
    MPI_Type_get_true_extent(type, &true_lb, &true_extent);
    MPI_Pack(source, 2, type, packed, sizeof packed, &end, MPI_COMM_WORLD);
    for (int i = 0; i < end; i++) hash = 31 * hash + packed[i];
    MPI_Status status;
    MPI_Status_set_elements(&status, MPI_BYTE, draw(end + 1));
    MPI_Get_elements(&status, type, &elements);
    MPI_Get_count(&status, type, &items);
    show("datatype", 8, (int[]){lb, extent, true_lb, true_extent, end, hash, plain(elements), plain(items)});
  }
}

static void topologies(void) {
  for (int nodes = 1 + rank; nodes <= 60; nodes += 4) {
    int dims[5] = {0};
    MPI_Dims_create(nodes, 2, dims);
    MPI_Dims_create(nodes, 3, dims + 2);
    show("dims", 5, dims);
  }
  MPI_Comm grid, row, graph;
  int got[6], sent[6];
  for (int i = 0; i < 6; i++) sent[i] = 10 * rank + i;
  MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){4, 1}, (int[]){1, 0}, 0, &grid);
  MPI_Cart_shift(grid, 0, -5, got, got + 1);
  MPI_Cart_shift(grid, 1, 1, got + 2, got + 3);
  MPI_Cart_rank(grid, (int[]){-rank, 0}, got + 4);
  MPI_Cart_sub(grid, (int[]){0, 1}, &row);
  MPI_Comm_size(row, got + 5);
  show("grid", 6, (int[]){got[0], got[1], plain(got[2]), plain(got[3]), got[4], got[5]});
  memset(got, -1, sizeof got);
  MPI_Neighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, grid);
  show("grid neighbours", 4, got);
  MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 2}, (int[]){1, 1}, 0, &grid);
  MPI_Neighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, grid);
  show("torus neighbours", 4, got);
  MPI_Graph_create(MPI_COMM_WORLD, 4, (int[]){3, 5, 6, 8}, (int[]){1, 3, 1, 0, 0, 3, 2, 0}, 0, &graph);
  memset(got, -1, sizeof got);
  MPI_Neighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, graph);
  show("graph neighbours", 3, got);
}

static void groups(void) {
  MPI_Group world, a, b, made[4];
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_range_incl(world, 1, (int[][3]){{3, 0, -2}}, &a);
  MPI_Group_incl(world, 3, (int[]){1, 0, 3}, &b);
  MPI_Group_union(a, b, made);
  MPI_Group_intersection(b, a, made + 1);
  MPI_Group_difference(b, a, made + 2);
  MPI_Group_range_excl(b, 1, (int[][3]){{0, 1, 2}}, made + 3);
  int got[5];
  for (int i = 0; i < 4; i++) {
    MPI_Group_rank(made[i], got + i);
    got[i] = plain(got[i]);
  }
  MPI_Comm part;
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank % 2 ? -1 : 5, &part);
  MPI_Comm_rank(part, got + 4);
  show("groups", 5, got);
}

static void reductions(void) {
  int pairs[] = {rank / 2, 9 - rank, rank % 2, rank}, got[4];
  MPI_Allreduce(pairs, got, 2, MPI_2INT, MPI_MAXLOC, MPI_COMM_WORLD);
  show("maxloc", 4, got);
  MPI_Scan(pairs, got, 2, MPI_2INT, MPI_MINLOC, MPI_COMM_WORLD);
  show("minloc", 4, got);
  MPI_Op logical[] = {MPI_LAND, MPI_LOR, MPI_LXOR};
  for (int i = 0; i < 3; i++) {
    MPI_Allreduce((int[]){rank + 2, rank, 0, 4 * (rank == 1)}, got, 4, MPI_INT, logical[i], MPI_COMM_WORLD);
    show("logical", 4, got);
  }
  got[0] = got[1] = 77 + rank;
  MPI_Exscan(pairs + 1, got, 1, MPI_INT, MPI_PROD, MPI_COMM_WORLD);
  MPI_Exscan(MPI_IN_PLACE, got + 1, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  show("exscan", 2, got);
}

static void messages(void) {
  MPI_Status status;
  int room[] = {-1, -1, -1}, error, count, index, cancelled;
  MPI_Request request;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Isend((int[]){rank, 5, 6}, 3, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD, &request);
  MPI_Error_class(MPI_Recv(room, 2, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD, &status), &error);
  MPI_Wait(&request, &status);
  show("truncated", 4, (int[]){error == MPI_ERR_TRUNCATE, room[0], room[1], room[2]});
  MPI_Recv(room, 2, MPI_INT, MPI_PROC_NULL, 3, MPI_COMM_WORLD, &status);
  MPI_Get_count(&status, MPI_INT, &count);
  show("no process", 3, (int[]){plain(status.MPI_SOURCE), status.MPI_TAG == MPI_ANY_TAG, count});
  MPI_Waitany(1, &request, &index, &status);
  show("no request", 3, (int[]){plain(index), status.MPI_SOURCE == MPI_ANY_SOURCE, status.MPI_TAG == MPI_ANY_TAG});
  MPI_Irecv(room, 1, MPI_INT, MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  show("cancelled", 1, &cancelled);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  datatypes();
  topologies();
  groups();
  reductions();
  messages();
  return MPI_Finalize();
}
