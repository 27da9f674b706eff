# What ./run wheel builds with. It adds the Python that the wheel is for.
name: chasm-wheel
channels:
  - conda-forge
  - nodefaults
dependencies:
  - sysroot_linux-64=2.17
  - gcc=13
  - gxx=13
  - c-compiler
  - cxx-compiler
  - ccache
  - ninja
  # CUDA 13 would need glibc 2.28 and driver 580.
  - cuda-nvcc
  - cuda-cudart-static
  - cuda-version=12.9
  - libitk-devel=5.4
  - hdf5
  - eigen
  - nlohmann_json
  - libhwy
  - cli11
  - fast_float
  - fmt
  - openssl
  - libiconv
  - libtiff
  - isa-l
  - muparser
  - yaml-cpp
  - zlib
