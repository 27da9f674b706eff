# The tree of ./run quick. An edit above the kernels recompiles one file, and not its folder.
foreach(target chasm_habitat chasm_io chasm_codecs chasm_pipeline chasm_cli _core chasm-tests)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <cmath> <filesystem> <functional> <map> <ranges> <set> <fmt/format.h>)
  # ccache needs this to keep what is compiled with a precompiled header.
  target_compile_options(${target} PRIVATE -fpch-preprocess)
endforeach()
foreach(target chasm_habitat chasm_io chasm_codecs)
  target_compile_options(${target} PRIVATE -O1)
endforeach()
foreach(target chasm_pipeline chasm_cli _core chasm-tests)
  target_precompile_headers(${target} PRIVATE <nlohmann/json.hpp>)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
foreach(target chasm _core chasm-tests)
  target_link_options(${target} PRIVATE -fuse-ld=mold)
endforeach()
