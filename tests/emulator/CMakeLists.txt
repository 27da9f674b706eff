find_package(Boost REQUIRED COMPONENTS context CONFIG)
find_path(CHASM_THRUST_DIR thrust/reduce.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
          PATH_SUFFIXES cccl REQUIRED)

add_library(chasm_emulator STATIC coroutine.cpp device.cpp grid.cpp memory.cpp streams.cpp)
target_include_directories(chasm_emulator PUBLIC include ${PROJECT_SOURCE_DIR})
target_link_libraries(chasm_emulator PRIVATE Boost::context Threads::Threads)

# The product's .cu files, compiled as C++. Linked in ahead of the libraries, these objects take the
# place of the libraries' own CUDA objects.
get_property(kernels GLOBAL PROPERTY chasm_cuda_sources)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
function(emulated_kernels target)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${kernels})
  target_link_libraries(${target} PUBLIC chasm_emulator)
  target_include_directories(${target} SYSTEM PRIVATE ${CHASM_THRUST_DIR})
  target_compile_definitions(${target} PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
  # Kernels view one shared memory through several types.
  target_compile_options(${target} PRIVATE -fno-strict-aliasing ${ARGN})
endfunction()

add_library(chasm_emulator_main OBJECT main.cpp)
add_library(chasm_emulator_tests OBJECT backend_test.cpp broken_kernels_test.cpp method_test.cpp)
foreach(target chasm_emulator_main chasm_emulator_tests)
  target_link_libraries(${target} PUBLIC chasm_test_options chasm_emulator chasm::verify_method)
endforeach()
set(emulated_tests chasm_backend_tests chasm_emulator_main chasm_emulator_tests)

emulated_kernels(chasm_kernels_emulated)
add_executable(chasm-emulated)
target_link_libraries(chasm-emulated PRIVATE chasm_kernels_emulated chasm_cli chasm_startup)
add_executable(chasm-gpu-check-emulated)
target_link_libraries(chasm-gpu-check-emulated PRIVATE chasm_kernels_emulated chasm_gpu_check)
add_executable(chasm-host-share ${PROJECT_SOURCE_DIR}/benchmarks/host_share.cpp)
target_link_libraries(chasm-host-share PRIVATE chasm_kernels_emulated chasm::verify_method)
add_executable(chasm-tests-emulated)
target_link_libraries(chasm-tests-emulated PRIVATE chasm_kernels_emulated ${emulated_tests})

chasm_test(emulator cuda-emulated chasm-tests-emulated --gtest_brief=1 --gtest_filter=Emulat*)
foreach(order forwards backwards random)
  chasm_test(cuda-${order} cuda-emulated chasm-tests-emulated --gtest_brief=1 --gtest_filter=*/cuda* ${order})
endforeach()

# Built on demand, by ./run races and ./run coverage.
emulated_kernels(chasm_kernels_races -O1 -g1 -fsanitize=thread)
add_executable(chasm-tests-races EXCLUDE_FROM_ALL races_test.cpp ../habitat/pool_test.cpp
               ${PROJECT_SOURCE_DIR}/habitat/pool.cpp)
target_compile_options(chasm-tests-races PRIVATE -g1 -fsanitize=thread)
target_link_options(chasm-tests-races PRIVATE -fsanitize=thread)
target_link_libraries(chasm-tests-races PRIVATE chasm_kernels_races chasm_test_options chasm::verify_method
                      GTest::gtest_main)

emulated_kernels(chasm_kernels_coverage -Og --coverage)
add_executable(chasm-tests-coverage EXCLUDE_FROM_ALL)
target_link_options(chasm-tests-coverage PRIVATE --coverage)
target_link_libraries(chasm-tests-coverage PRIVATE chasm_kernels_coverage ${emulated_tests})
