find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(chasm_test_options INTERFACE)
target_link_libraries(chasm_test_options INTERFACE chasm::verify GTest::gtest GTest::gmock rapidcheck)
target_compile_definitions(chasm_test_options INTERFACE CHASM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The tests' time is spent in the libraries.
target_compile_options(chasm_test_options INTERFACE -O0)

# One body for all back ends, linked with real CUDA here and with the emulator in its folder.
add_library(chasm_backend_tests OBJECT
  filters/by_hand_test.cpp filters/cases_test.cpp haralick/region_test.cpp
  habitat/cases_test.cpp haralick/by_hand_test.cpp haralick/cases_test.cpp haralick/properties_test.cpp
  som/by_hand_test.cpp som/cases_test.cpp texture/cases_test.cpp)
target_link_libraries(chasm_backend_tests PUBLIC chasm_test_options chasm::verify_method)

add_executable(chasm-tests
  clustering/descriptors_test.cpp clustering/habitats_test.cpp clustering/ward_test.cpp
  core/core_test.cpp core/mosaic_test.cpp core/view_test.cpp
  filters/corrections_test.cpp filters/resample_test.cpp
  fuzz/parsers.cpp fuzz/parsers_test.cpp
  habitat/adaptive_test.cpp habitat/habitat_test.cpp habitat/methods_test.cpp habitat/pool_test.cpp
  habitat/excerpt_test.cpp habitat/training_set_test.cpp
  io/files_test.cpp io/tables_test.cpp
  pipeline/config_test.cpp pipeline/methods_test.cpp pipeline/same_bits_test.cpp
  system/control_groups_test.cpp
  som/mixture_test.cpp som/scaling_test.cpp som/training_test.cpp
  verify/verify_test.cpp
  windowing/levels_test.cpp
  main.cpp)
target_link_libraries(chasm-tests PRIVATE chasm_backend_tests chasm::pipeline chasm::codecs)

# As one file each, so each source has a namespace of its own.
set_target_properties(chasm_backend_tests chasm-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(fuzz/parsers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

function(chasm_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label}
    ENVIRONMENT "RC_PARAMS=seed=1;CHASM_BUILD=${PROJECT_BINARY_DIR}")
endfunction()

chasm_test(units unit chasm-tests --gtest_brief=1 --gtest_filter=-*/cuda*:*/cpu_*)
chasm_test(cpu-cases unit chasm-tests --gtest_brief=1 --gtest_filter=*/cpu_*)
chasm_test(cuda-hardware cuda-hardware chasm-tests --gtest_brief=1 --gtest_filter=*/cuda*)
set_tests_properties(cuda-hardware PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests")

if(NOT CHASM_QUICK)
  add_subdirectory(emulator)
endif()

# The first Python that has what the end-to-end tests import.
function(has_test_modules result python)
  execute_process(COMMAND ${python} -c "import h5py, jsonschema, nibabel, openpyxl, PIL, pydicom, pytest, scipy, sklearn"
                  RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(CHASM_PYTHON python3 VALIDATOR has_test_modules REQUIRED)

file(GLOB end_to_end CONFIGURE_DEPENDS end_to_end/test_*.py)
foreach(file IN LISTS end_to_end)
  get_filename_component(name ${file} NAME_WE)
  set(label end-to-end)
  if(name STREQUAL "test_emulated")
    set(label cuda-emulated)
  elseif(name STREQUAL "test_install")
    set(label install)
  endif()
  chasm_test(${name} ${label} ${CHASM_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${file})
endforeach()

if(CHASM_MODULE)
  add_subdirectory(python)
endif()
