chasm_library(filters
  SOURCES families.cpp index_map.cpp mald.cpp resample.cpp similarity.cpp smooth.cpp
          reference/filters.cpp cpu/mald.cpp cpu/similarity.cpp
  CUDA cuda/mald.cu cuda/potts.cu cuda/similarity.cu cuda/smooth.cu
  ABSENT cuda/absent.cpp
  HEADERS families.hpp mald.hpp resample.hpp similarity.hpp smooth.hpp
  PUBLIC chasm::core chasm::windowing
  PRIVATE chasm::gpu chasm_simd fmt::fmt)
