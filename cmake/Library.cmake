# Most of the time that a file takes to compile, and to lint, goes to the headers that it includes.
# So each folder's files are compiled as one, but for Highway's, which include themselves.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    file(STRINGS ${source} for_each_target REGEX "foreach_target")
    get_filename_component(folder top/${source} DIRECTORY)
    get_filename_component(folder ${folder} NAME)
    # The emulator's objects must be able to replace the stand-ins.
    if(NOT for_each_target AND NOT source MATCHES "absent")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
    endif()
  endforeach()
endfunction()

# Makes the target chasm_NAME, also called chasm::NAME, of one folder.
#   CUDA    sources for nvcc; the tests' emulator compiles them too
#   ABSENT  what stands in for them without nvcc
#   HEADERS the public ones, which are installed
function(chasm_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;CUDA;ABSENT;HEADERS;PUBLIC;PRIVATE")
  add_library(chasm_${name} STATIC ${arg_SOURCES})
  add_library(chasm::${name} ALIAS chasm_${name})
  if(chasm_has_cuda)
    target_sources(chasm_${name} PRIVATE ${arg_CUDA})
  else()
    target_sources(chasm_${name} PRIVATE ${arg_ABSENT})
  endif()
  compile_by_folder(chasm_${name})
  set_target_properties(chasm_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(chasm_${name} PUBLIC cxx_std_20)
  target_include_directories(chasm_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                                  $<INSTALL_INTERFACE:include/chasm>)
  if(arg_HEADERS AND PROJECT_IS_TOP_LEVEL)
    install(FILES ${arg_HEADERS} DESTINATION include/chasm/${name})
  endif()
  target_link_libraries(chasm_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  list(TRANSFORM arg_CUDA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set_property(GLOBAL APPEND PROPERTY chasm_cuda_sources ${arg_CUDA})
endfunction()
