# The package as the wheel lays it out, from links, so that an edit of Python needs no build.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(package ${PROJECT_BINARY_DIR}/package/chasm)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/chasm ${package}/bin/chasm SYMBOLIC)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/chasm
     ${PROJECT_SOURCE_DIR}/python/chasm/*.py)
foreach(module IN LISTS modules)
  get_filename_component(folder ${package}/${module} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/chasm/${module} ${package}/${module} SYMBOLIC)
endforeach()

file(GLOB python_tests CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS python_tests)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME python_${name}
           COMMAND ${Python_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${file})
  set_tests_properties(python_${name} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/package
                       ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${package}/bin)
endforeach()
