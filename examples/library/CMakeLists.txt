# Uses an installed chasm, or with -DCHASM_GIT_URL=... fetches and builds its compute libraries.
cmake_minimum_required(VERSION 3.25)
project(example LANGUAGES CXX)

if(CHASM_GIT_URL)
  set(CHASM_GIT_TAG main CACHE STRING "The commit to fetch")
  include(FetchContent)
  FetchContent_Declare(chasm GIT_REPOSITORY ${CHASM_GIT_URL} GIT_TAG ${CHASM_GIT_TAG})
  FetchContent_MakeAvailable(chasm)
else()
  find_package(chasm REQUIRED)
endif()

add_executable(example main.cpp)
target_link_libraries(example PRIVATE chasm::habitat)
