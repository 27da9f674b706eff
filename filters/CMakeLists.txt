chasm_library(filters
  SOURCES families.cpp index_map.cpp information.cpp mald.cpp prefilter.cpp registration.cpp
          resample.cpp sharpening.cpp similarity.cpp smooth.cpp reference/filters.cpp
          cpu/bias_field.cpp cpu/blur.cpp cpu/information.cpp cpu/mald.cpp
          cpu/potts.cpp cpu/similarity.cpp
  CUDA cuda/mald.cu cuda/potts.cu cuda/similarity.cu cuda/smooth.cu
  ABSENT cuda/absent.cpp
  HEADERS bias_field.hpp families.hpp mald.hpp registration.hpp resample.hpp similarity.hpp smooth.hpp
  PUBLIC chasm::core chasm::windowing
  PRIVATE chasm::gpu chasm_simd fmt::fmt)
