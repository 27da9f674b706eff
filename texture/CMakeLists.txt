find_package(Eigen3 REQUIRED)

chasm_library(texture
  SOURCES definitions.cpp caveats.cpp features.cpp maps.cpp plan.cpp region.cpp shape.cpp
          surface.cpp reference/counter.cpp reference/mapper.cpp
          cpu/mapper.cpp cpu/planes.cpp cpu/region_counter.cpp cpu/windows.cpp
  CUDA cuda/mapper.cu
  ABSENT cuda/absent.cpp
  HEADERS features.hpp maps.hpp region.hpp shape.hpp
  PUBLIC chasm::core chasm::haralick chasm::windowing
  PRIVATE chasm::gpu chasm_simd fmt::fmt $<BUILD_INTERFACE:Eigen3::Eigen>)
