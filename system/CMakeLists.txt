if(WIN32)
  set(own windows)
else()
  set(own posix)
endif()

# The compute libraries need only this part.
chasm_library(system SOURCES ${own}/machine.cpp HEADERS machine.hpp PRIVATE Threads::Threads)
if(WIN32)
  target_sources(chasm_system PRIVATE windows/fused.cpp)
  target_link_libraries(chasm_system PRIVATE psapi)
else()
  target_sources(chasm_system PRIVATE posix/control_groups.cpp)
endif()
if(NOT CHASM_PROGRAM)
  return()
endif()

chasm_library(services
  SOURCES ${own}/encodings.cpp ${own}/files.cpp ${own}/lock.cpp ${own}/process.cpp ${own}/terminal.cpp
  PUBLIC chasm::system
  PRIVATE Threads::Threads)
if(WIN32)
  target_sources(chasm_services PRIVATE windows/paths.cpp)
  target_link_options(chasm_services INTERFACE
    LINKER:--wrap=_ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_)
else()
  find_package(Iconv REQUIRED)
  target_link_libraries(chasm_services PRIVATE Iconv::Iconv)
endif()

# What only a program may hold, and no module.
add_library(chasm_startup INTERFACE)
target_sources(chasm_startup INTERFACE ${own}/startup.cpp)
if(WIN32)
  target_sources(chasm_startup INTERFACE windows/program.rc)
endif()
