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

# The package as the wheel lays it out, from links, so that an edit of Python needs no build.
set(package ${PROJECT_BINARY_DIR}/package/chasm)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/chasm ${package}/bin/chasm SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/chasm python/chasm/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/chasm/${module} ${package}/${module} SYMBOLIC)
endforeach()

file(GLOB python_tests CONFIGURE_DEPENDS tests/python/test_*.py)
foreach(file IN LISTS python_tests)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME python_${name}
           COMMAND ${Python_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${file})
  set_tests_properties(python_${name} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/package
                       ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${package}/bin)
endforeach()
