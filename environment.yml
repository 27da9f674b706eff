# What ./run builds and tests with where it cannot use apt. It needs no root.
name: chasm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=13
  - gxx=13
  - c-compiler
  - cxx-compiler
  - ccache
  - cmake>=3.25,<4
  - ninja
  - cuda-nvcc
  - cuda-cudart-static
  - cuda-version=13.0
  - libitk-devel=5.4
  - hdf5
  - eigen
  - nlohmann_json
  - libhwy
  - cli11
  - fmt
  - openssl
  - libopenssl-static
  - libiconv
  - libtiff
  - isa-l
  - muparser
  - yaml-cpp
  - zlib
  - openpyxl
  # Tests and benchmarks
  - mold
  - gtest
  - gmock
  - rapidcheck
  - libboost-devel
  - benchmark
  - python
  - pytest
  - scikit-learn
  - scipy
  - h5py
  - nibabel
  - pillow
  - pydicom
  - jsonschema
