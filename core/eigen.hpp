#pragma once

// Eigen with the same bits on every processor: no SIMD, threads or blocking by the size of its
// caches.
#define EIGEN_DONT_VECTORIZE
#define EIGEN_DONT_PARALLELIZE
#define EIGEN_NO_CPUID
// ITK compiles Eigen with other settings, and the linker must not mix the two.
#define Eigen chasm_eigen  // NOLINT(readability-identifier-naming)
#include <Eigen/Eigenvalues>
