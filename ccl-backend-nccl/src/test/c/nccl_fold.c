/* The stand-in for libnccl: arithmetic, as inexact as the real library's may be. It folds in an
   order of its own, rounds at every step, drops NaN in MIN and MAX, and scales before it sums. */
#include <math.h>
#include <string.h>

#include "nccl_state.h"

size_t type_size(ncclDataType_t type) {
  switch (type) {
    case ncclInt8: case ncclUint8: return 1;
    case ncclFloat16: case ncclBfloat16: return 2;
    case ncclInt32: case ncclUint32: case ncclFloat32: return 4;
    case ncclInt64: case ncclUint64: case ncclFloat64: return 8;
    default: return 0;
  }
}

union single {
  float value;
  uint32_t bits;
};

double load_float(ncclDataType_t type, const void *element) {
  switch (type) {
    case ncclFloat16: return *(const _Float16 *)element;
    case ncclBfloat16: return (union single){.bits = (uint32_t)*(const uint16_t *)element << 16}.value;
    case ncclFloat32: return *(const float *)element;
    default: return *(const double *)element;
  }
}

static void store_float(ncclDataType_t type, void *element, double value) {
  uint32_t bits = (union single){.value = (float)value}.bits;
  switch (type) {
    case ncclFloat16: *(_Float16 *)element = (float)value; break;
    case ncclBfloat16: *(uint16_t *)element = isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16; break;
    case ncclFloat32: *(float *)element = (float)value; break;
    default: *(double *)element = value;
  }
}

static double rounded(ncclDataType_t type, double value) {
  double element;
  store_float(type, &element, value);
  return load_float(type, &element);
}

#define FOLD_INTEGERS(type)                                                                   \
  for (size_t i = 0; i < count; i++) {                                                        \
    type a = ((const type *)source)[(operands - 1) * count + i];                              \
    for (int k = operands - 2; k >= 0; k--) {                                                 \
      type b = ((const type *)source)[k * count + i];                                         \
      a = op == ncclProd ? a * b : op == ncclMin ? (a < b ? a : b) : op == ncclMax ? (a > b ? a : b) : a + b; \
    }                                                                                         \
    ((type *)target)[i] = op == ncclAvg ? a / (type)operands : a;                             \
  }                                                                                           \
  return

void fold(ncclDataType_t type, ncclRedOp_t op, double factor, void *target, const char *source, int operands, size_t count) {
  switch (type) {
    case ncclInt8: FOLD_INTEGERS(int8_t);
    case ncclUint8: FOLD_INTEGERS(uint8_t);
    case ncclInt32: FOLD_INTEGERS(int32_t);
    case ncclUint32: FOLD_INTEGERS(uint32_t);
    case ncclInt64: FOLD_INTEGERS(int64_t);
    case ncclUint64: FOLD_INTEGERS(uint64_t);
    default: break;
  }
  size_t size = type_size(type);
  double scale = op == ncclAvg ? rounded(type, 1.0 / operands) : factor;
  for (size_t i = 0; i < count; i++) {
    double a = 0;
    for (int k = operands - 1; k >= 0; k--) {
      double b = rounded(type, scale * load_float(type, source + (k * count + i) * size));
      a = k == operands - 1 ? b
          : rounded(type, op == ncclProd ? a * b : op == ncclMin ? fmin(a, b) : op == ncclMax ? fmax(a, b) : a + b);
    }
    store_float(type, (char *)target + i * size, a);
  }
}
