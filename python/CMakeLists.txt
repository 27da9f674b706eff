if(CMAKE_CROSSCOMPILING AND WIN32)
  include(WindowsPython.cmake)
else()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
                                    OPTIONAL_COMPONENTS Development.SABIModule)
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED NO_CMAKE_FIND_ROOT_PATH)

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  binding/arrays.cpp binding/call.cpp binding/compare.cpp binding/features.cpp binding/habitats.cpp
  binding/module.cpp binding/results.cpp binding/settings.cpp binding/som.cpp binding/studies.cpp)
# nanobind's own sources are not held to this project's warnings.
get_target_property(nanobind_library _core LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX "^nanobind-static")
target_compile_options(${nanobind_library} PRIVATE -w)
compile_by_folder(_core)
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(_core PRIVATE chasm::pipeline)
# With one name exported, nothing clashes with other modules, and the linker drops the code that
# would need chasm::codecs.
if(APPLE)
  target_link_options(_core PRIVATE LINKER:-exported_symbol,_PyInit__core,-dead_strip)
elseif(WIN32)
  # There it wants every name, also those of dropped code.
  target_link_libraries(_core PRIVATE chasm::codecs)
  target_link_options(_core PRIVATE LINKER:--gc-sections)
else()
  target_link_options(_core PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/binding/exports.map,--gc-sections,--as-needed)
endif()

set_target_properties(_core chasm PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core LIBRARY DESTINATION chasm COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS chasm RUNTIME DESTINATION chasm/bin COMPONENT python EXCLUDE_FROM_ALL)
