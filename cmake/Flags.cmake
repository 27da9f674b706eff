if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The libraries link into shared modules too, and still inline their own functions.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(LINUX)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Debian's Highway compiles its NEON target only with the AES instructions.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-march=armv8-a+crypto>)
elseif(MINGW)
  # A folder's object has more sections than the usual format holds.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>)
endif()
find_program(CHASM_CCACHE ccache)
if(CHASM_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CHASM_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CHASM_CCACHE})
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Equal bits everywhere forbid fused and reordered arithmetic. The last two flags change no value,
# and let loops with square roots and conditions be vectorized.
set(chasm_math_flags -ffp-contract=off -fno-math-errno -fno-trapping-math)
set(chasm_warnings -Wall -Wextra -Wshadow)
if(CHASM_WERROR)
  list(APPEND chasm_warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${chasm_math_flags};${chasm_warnings};-Wpedantic>")

if(CHASM_FUZZ)
  # Instrumented loops cannot be vectorized as their pragmas ask.
  add_compile_options(-fsanitize=fuzzer-no-link -Wno-pass-failed)
endif()
if(CHASM_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
