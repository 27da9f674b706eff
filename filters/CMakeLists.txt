find_package(Eigen3 REQUIRED)

chasm_library(filters
  SOURCES convolution.cpp families.cpp fourier.cpp image_filter.cpp index_map.cpp information.cpp
          kernels.cpp mald.cpp prefilter.cpp registration.cpp resample.cpp sharpening.cpp
          similarity.cpp smooth.cpp wavelets.cpp reference/filters.cpp
          cpu/bias_field.cpp cpu/blur.cpp cpu/convolution.cpp cpu/information.cpp cpu/mald.cpp
          cpu/potts.cpp cpu/similarity.cpp
  CUDA cuda/convolution.cu cuda/mald.cu cuda/potts.cu cuda/similarity.cu cuda/smooth.cu
  ABSENT cuda/absent.cpp
  HEADERS bias_field.hpp convolution.hpp families.hpp image_filter.hpp mald.hpp registration.hpp
          resample.hpp similarity.hpp smooth.hpp wavelets.hpp
  PUBLIC chasm::core chasm::windowing
  PRIVATE chasm::gpu chasm_simd fmt::fmt $<BUILD_INTERFACE:Eigen3::Eigen>)
