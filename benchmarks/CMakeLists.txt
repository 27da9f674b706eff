if(CHASM_BENCHMARKS)
  find_package(benchmark REQUIRED)
  add_executable(chasm-bench corrections.cpp cpu.cpp radiomics.cpp)
  target_link_libraries(chasm-bench PRIVATE chasm::pipeline chasm::codecs benchmark::benchmark)
endif()

# Objects, so that the tests can link the same program with the CUDA emulator.
add_library(chasm_gpu_check OBJECT EXCLUDE_FROM_ALL gpu_check/main.cpp gpu_check/method.cpp)
target_link_libraries(chasm_gpu_check PUBLIC chasm::gpu chasm::verify_method)

if(CHASM_GPU_CHECK)
  add_executable(chasm-gpu-check)
  target_link_libraries(chasm-gpu-check PRIVATE chasm_gpu_check)
  target_link_options(chasm-gpu-check PRIVATE -static-libstdc++ -static-libgcc -s)
endif()
