chasm_library(core
  SOURCES box.cpp distances.cpp doubts.cpp grid.cpp morphology.cpp mosaic.cpp parallel.cpp simd.cpp
          view.cpp volume.cpp
  HEADERS box.hpp buffer.hpp doubts.hpp error.hpp execution.hpp grid.hpp host_device.hpp mosaic.hpp observer.hpp
          version.hpp view.hpp volume.hpp
  PUBLIC chasm::system
  PRIVATE chasm_simd fmt::fmt Threads::Threads)

# Apart, so that the installed libraries need no OpenSSL.
if(CHASM_PROGRAM)
  chasm_library(sha256 SOURCES sha256.cpp PRIVATE OpenSSL::Crypto fmt::fmt)
endif()
