find_package(Eigen3 REQUIRED)

chasm_library(som
  SOURCES mixture.cpp quantiles.cpp samples.cpp scaling.cpp settings.cpp start.cpp train.cpp u_matrix.cpp
          winners.cpp reference/engine.cpp
          cpu/batch.cpp cpu/engine.cpp cpu/groups.cpp cpu/leads.cpp cpu/rough.cpp cpu/online.cpp cpu/partition.cpp
          cpu/mixture_pass.cpp cpu/scale.cpp cpu/search.cpp
  CUDA cuda/batch.cu cuda/engine.cu cuda/online.cu cuda/screen.cu cuda/search.cu
       cuda/mixture_pass.cu cuda/statistics.cu
  ABSENT cuda/absent.cpp
  HEADERS lattice.hpp mixture.hpp samples.hpp scaling.hpp settings.hpp train.hpp winners.hpp
  PUBLIC chasm::core
  PRIVATE chasm::gpu chasm_simd $<BUILD_INTERFACE:Eigen3::Eigen> fmt::fmt)
