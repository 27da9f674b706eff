chasm_library(gpu CUDA context.cu device.cu rows.cu thrust.cu ABSENT absent.cpp
  HEADERS context.hpp device.hpp
  PUBLIC chasm::core)
if(chasm_has_cuda)
  # A project that links these libraries need not enable CUDA itself.
  find_package(CUDAToolkit REQUIRED GLOBAL)
  target_link_libraries(chasm_gpu PRIVATE CUDA::cudart_static)
endif()
