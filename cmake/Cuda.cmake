# Sets chasm_has_cuda.
set(chasm_has_cuda OFF)
if(CHASM_CUDA)
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(NOT CHASM_CUDA OR NOT CMAKE_CUDA_COMPILER OR CHASM_KERNELS STREQUAL "none")
  return()
endif()

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
if(NOT nvcc_banner MATCHES "release ([0-9]+)\\." OR CMAKE_MATCH_1 LESS 12)
  message(WARNING "${CMAKE_CUDA_COMPILER} is older than CUDA 12, which C++20 needs; "
                  "building without the CUDA back end")
  return()
endif()

if(CHASM_KERNELS STREQUAL "one" AND NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # The oldest, with PTX, which the driver compiles for any later card.
  set(CMAKE_CUDA_ARCHITECTURES 75)
elseif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # Machine code for each generation that this nvcc knows, and PTX for later ones.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE nvcc_targets)
  foreach(architecture 60 61 70 75 80 86 90 100 120)
    if(nvcc_targets MATCHES "sm_${architecture}\n")
      list(APPEND CMAKE_CUDA_ARCHITECTURES ${architecture}-real)
      set(newest_architecture ${architecture})
    endif()
  endforeach()
  list(APPEND CMAKE_CUDA_ARCHITECTURES ${newest_architecture}-virtual)
endif()

# With the runtime linked in, the program starts on machines without a driver too.
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
set(chasm_has_cuda ON)
set(CMAKE_CUDA_STANDARD 20)
# Debian 12's CMake does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

set(host_flags ${chasm_math_flags} ${chasm_warnings})
list(JOIN host_flags "," host_flags)
set(cuda_flags --fmad=false --expt-relaxed-constexpr -Wno-deprecated-gpu-targets
               -Xcompiler=${host_flags})
if(CHASM_WERROR)
  list(APPEND cuda_flags -Werror=all-warnings)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
