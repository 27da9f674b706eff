chasm_library(windowing
  SOURCES family.cpp gather.cpp levels.cpp tiles.cpp window.cpp
  CUDA cuda/chunks.cu cuda/gather.cu cuda/levels.cu
  ABSENT cuda/absent.cpp
  HEADERS family.hpp levels.hpp window.hpp
  PUBLIC chasm::core
  PRIVATE chasm::gpu fmt::fmt)
