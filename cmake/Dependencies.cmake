# What the compute libraries need. The program's folders find the rest themselves.
find_package(fmt REQUIRED GLOBAL)
find_package(hwy REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)

if(CHASM_PROGRAM)
  find_package(OpenSSL REQUIRED COMPONENTS Crypto GLOBAL)
  find_package(nlohmann_json REQUIRED GLOBAL)
endif()

# Highway, less the targets whose vectors cannot be kept in arrays, and SSSE3, which SSE4 and the
# portable target leave next to no processor to.
add_library(chasm_simd INTERFACE)
set_target_properties(chasm_simd PROPERTIES EXPORT_NAME simd)
target_link_libraries(chasm_simd INTERFACE hwy::hwy)
target_compile_definitions(chasm_simd INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# The GPU check runs on machines that have none of these libraries.
if(CHASM_GPU_CHECK)
  set_property(TARGET fmt::fmt PROPERTY INTERFACE_COMPILE_DEFINITIONS FMT_HEADER_ONLY)
  # Debian has no static Highway, so one SIMD target is compiled, which needs no library.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-DHWY_COMPILE_ONLY_STATIC;-ffunction-sections>")
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-march=haswell;-maes>")
  endif()
  add_link_options(-Wl,--as-needed,--gc-sections)
endif()
