find_package(Eigen3 REQUIRED)

chasm_library(haralick
  SOURCES features.cpp maps.cpp maximal_correlation.cpp pair_counts.cpp plan.cpp region.cpp
          reference/mapper.cpp reference/matrix.cpp
          cpu/compare.cpp cpu/entropies.cpp cpu/histograms.cpp cpu/keys.cpp cpu/mapper.cpp
          cpu/moments.cpp cpu/direct_moments.cpp cpu/pair_counts.cpp
          cpu/sliding.cpp cpu/transfer.cpp
  CUDA cuda/comparing.cu cuda/mapper.cu cuda/merged.cu cuda/pair_counts.cu
       cuda/patches.cu cuda/sliding.cu
  ABSENT cuda/absent.cpp
  HEADERS features.hpp maps.hpp region.hpp settings.hpp
  PUBLIC chasm::core chasm::windowing
  PRIVATE chasm::gpu chasm_simd fmt::fmt $<BUILD_INTERFACE:Eigen3::Eigen>)
