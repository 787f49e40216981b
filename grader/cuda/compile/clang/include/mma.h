// wmma for tiles of halves, with sums in floats or halves. The simulator knows the instructions.
#pragma once
#include <cuda_fp16.h>

namespace nvcuda {
namespace wmma {
struct row_major;
struct col_major;
struct matrix_a;
struct matrix_b;
struct accumulator;
namespace precision {
struct tf32 {};
}
enum layout_t { mem_row_major, mem_col_major };

template <class T, int count>
struct __align__(8) __elements {
  T x[count];
  enum { num_elements = count, num_storage_elements = count };
  typedef T element_type;
  typedef T storage_element_type;
};

template <class Use, int m, int n, int k, class T, class Layout = void>
struct fragment : __elements<T, __is_same(Use, accumulator) ? 8 : 16> {
  static_assert(__is_same(T, __half) || (__is_same(Use, accumulator) && __is_same(T, float)),
                "wmma on another type than half");
  static_assert(!__is_same(T, __half) || (k == 16 && m * n == 256 && m >= 8 && n >= 8),
                "a fragment's shape must be 16 x 16 x 16, 32 x 8 x 16 or 8 x 32 x 16");
  static_assert(__is_same(Use, accumulator) == __is_same(Layout, void),
                "matrix_a and matrix_b need row_major or col_major, and an accumulator neither");
};

template <class T, int count>
__SIM void fill_fragment(__elements<T, count>& f,
                         const typename __elements<T, count>::element_type& value) {
#pragma unroll
  for (int i = 0; i < count; i++) f.x[i] = value;
}

// A fragment's registers, as operands. Halves travel in pairs.
#define __SIM_WORD(use, f, i) use(((unsigned*)f.x)[i])
#define __SIM_WORDS(use, f, i) \
  __SIM_WORD(use, f, i), __SIM_WORD(use, f, i + 1), __SIM_WORD(use, f, i + 2), __SIM_WORD(use, f, i + 3)
#define __SIM_FACTOR(use, f) __SIM_WORDS(use "r", f, 0), __SIM_WORDS(use "r", f, 4)
#define __SIM_SUM_f16(use, f) __SIM_WORDS(use "r", f, 0)
#define __SIM_SUM_f32(use, f)                                                     \
  use "f"(f.x[0]), use "f"(f.x[1]), use "f"(f.x[2]), use "f"(f.x[3]), use "f"(f.x[4]), \
  use "f"(f.x[5]), use "f"(f.x[6]), use "f"(f.x[7])
#define __SIM_LIST_f16 "{%0, %1, %2, %3}"
#define __SIM_LIST_f32 "{%0, %1, %2, %3, %4, %5, %6, %7}"
// What follows D in a product: A, B and C.
#define __SIM_REST_f16                                                            \
  "{%4, %5, %6, %7, %8, %9, %10, %11}, {%12, %13, %14, %15, %16, %17, %18, %19}, " \
  "{%20, %21, %22, %23}"
#define __SIM_REST_f32                                                                   \
  "{%8, %9, %10, %11, %12, %13, %14, %15}, {%16, %17, %18, %19, %20, %21, %22, %23}, "   \
  "{%24, %25, %26, %27, %28, %29, %30, %31}"
#define __SIM_SHAPE(m, n) ".m" #m "n" #n "k16."

#define __SIM_LOAD_FROM(space, m, n, which, layout, address)                                  \
  asm volatile("wmma.load." #which ".sync.aligned." #layout __SIM_SHAPE(m, n) space "f16 "    \
               __SIM_LIST_f32 ", [%[p]], %[ldm];"                                             \
               : __SIM_FACTOR("=", f) : [p] "l"(address), [ldm] "r"(ldm) : "memory")
// A load from shared memory takes fewer accesses if it names that space, as nvcc's does.
#define __SIM_LOAD_FACTOR(m, n, which, layout)                                                \
  __SIM void load_matrix_sync(fragment<matrix_##which, m, n, 16, __half, layout##_major>& f,  \
                              const __half* p, unsigned ldm) {                                \
    if (__isShared(p))                                                                        \
      __SIM_LOAD_FROM("shared.", m, n, which, layout, __cvta_generic_to_shared(p));           \
    else                                                                                      \
      __SIM_LOAD_FROM("", m, n, which, layout, p);                                            \
  }
#define __SIM_LOAD_SUM(m, n, t, layout)                                                       \
  asm volatile("wmma.load.c.sync.aligned." #layout __SIM_SHAPE(m, n) #t " " __SIM_LIST_##t    \
               ", [%[p]], %[ldm];" : __SIM_SUM_##t("=", f) : [p] "l"(p), [ldm] "r"(ldm) : "memory")
#define __SIM_STORE_SUM(m, n, t, layout)                                                      \
  asm volatile("wmma.store.d.sync.aligned." #layout __SIM_SHAPE(m, n) #t " [%[p]], "          \
               __SIM_LIST_##t ", %[ldm];"                                                     \
               :: __SIM_SUM_##t("", f), [p] "l"(p), [ldm] "r"(ldm) : "memory")
#define __SIM_MULTIPLY(m, n, T, t, left, right)                                               \
  __SIM void mma_sync(fragment<accumulator, m, n, 16, T>& d,                                  \
                      const fragment<matrix_a, m, n, 16, __half, left##_major>& a,            \
                      const fragment<matrix_b, m, n, 16, __half, right##_major>& b,           \
                      const fragment<accumulator, m, n, 16, T>& c) {                          \
    asm volatile("wmma.mma.sync.aligned." #left "." #right __SIM_SHAPE(m, n) #t "." #t " "    \
                 __SIM_LIST_##t ", " __SIM_REST_##t ";" : __SIM_SUM_##t("=", d)               \
                 : __SIM_FACTOR("", a), __SIM_FACTOR("", b), __SIM_SUM_##t("", c));           \
  }
#define __SIM_SUMS(m, n, T, t)                                                                \
  __SIM void load_matrix_sync(fragment<accumulator, m, n, 16, T>& f, const T* p, unsigned ldm, \
                              layout_t layout) {                                              \
    if (layout == mem_row_major) __SIM_LOAD_SUM(m, n, t, row);                                \
    else __SIM_LOAD_SUM(m, n, t, col);                                                        \
  }                                                                                           \
  __SIM void store_matrix_sync(T* p, const fragment<accumulator, m, n, 16, T>& f, unsigned ldm, \
                               layout_t layout) {                                             \
    if (layout == mem_row_major) __SIM_STORE_SUM(m, n, t, row);                               \
    else __SIM_STORE_SUM(m, n, t, col);                                                       \
  }                                                                                           \
  __SIM_MULTIPLY(m, n, T, t, row, row) __SIM_MULTIPLY(m, n, T, t, row, col)                   \
  __SIM_MULTIPLY(m, n, T, t, col, row) __SIM_MULTIPLY(m, n, T, t, col, col)
#define __SIM_WMMA(m, n)                                                                      \
  __SIM_LOAD_FACTOR(m, n, a, row) __SIM_LOAD_FACTOR(m, n, a, col)                             \
  __SIM_LOAD_FACTOR(m, n, b, row) __SIM_LOAD_FACTOR(m, n, b, col)                             \
  __SIM_SUMS(m, n, float, f32) __SIM_SUMS(m, n, __half, f16)

__SIM_WMMA(16, 16)
__SIM_WMMA(32, 8)
__SIM_WMMA(8, 32)
}  // namespace wmma
}  // namespace nvcuda
