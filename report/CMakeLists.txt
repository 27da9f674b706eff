find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# The page's files become string literals. CMake runs again when one of them changes.
set(scripts dom.js figures.js trust.js volume.js curves.js habitats.js viewer.js patients.js visits.js
            map.js main.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html style.css ${scripts})
file(READ page.html html)
file(READ style.css style)
foreach(file IN LISTS scripts)
  file(READ ${file} part)
  string(APPEND script "${part}")
endforeach()
configure_file(embedded.hpp.in embedded.hpp @ONLY)

chasm_library(report SOURCES colors.cpp page.cpp PRIVATE OpenSSL::Crypto fmt::fmt)
target_include_directories(chasm_report SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
