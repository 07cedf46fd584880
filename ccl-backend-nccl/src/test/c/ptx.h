/* Support for the kernels translated from PTX. Every register is a uint64_t. */
#include <string.h>

#include "standin.h"

static inline void *at(struct grid *grid, uint64_t address, unsigned bytes) {
  for (int i = 0; i < 4; i++) {
    const struct range *range = &grid->seen[i];
    if (address >= range->start && address + bytes <= range->end && address % bytes == 0)
      return range->host + (address - range->start);
  }
  return standin_access(grid, address, bytes);
}

/* For each type, one function that converts a register to it, and one that converts back. */
#define INTEGER(name, type)                                       \
  typedef type name##_t;                                          \
  static inline type name(uint64_t bits) { return (type)bits; }   \
  static inline uint64_t from_##name(type value) { return (uint64_t)value; }
INTEGER(s8, int8_t) INTEGER(u8, uint8_t)
INTEGER(s16, int16_t) INTEGER(u16, uint16_t) INTEGER(b16, uint16_t)
INTEGER(s32, int32_t) INTEGER(u32, uint32_t) INTEGER(b32, uint32_t)
INTEGER(s64, int64_t) INTEGER(u64, uint64_t) INTEGER(b64, uint64_t)

/* A GPU's NaN has all but its sign bit set, which is not Java's. */
#define FLOAT(name, type, bits_type)                              \
  typedef type name##_t;                                          \
  static inline type name(uint64_t wide) {                        \
    bits_type bits = (bits_type)wide;                             \
    type value;                                                   \
    memcpy(&value, &bits, sizeof bits);                           \
    return value;                                                 \
  }                                                               \
  static inline uint64_t from_##name(type value) {                \
    bits_type bits;                                               \
    memcpy(&bits, &value, sizeof bits);                           \
    return value != value ? (bits_type)-1 >> 1 : bits;            \
  }
FLOAT(f16, _Float16, uint16_t) FLOAT(f32, float, uint32_t) FLOAT(f64, double, uint64_t)
