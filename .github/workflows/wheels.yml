# docs/install.md says which of these have been built and tested so far.
name: wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  native:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /tmp/micromamba
          init-shell: none
      - uses: pypa/cibuildwheel@v3.1.4
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl

  # cibuildwheel would compile with MSVC, and chasm's equal bits rest on GCC's flags.
  windows:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: ./run wheel --windows
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-windows
          path: build/dist/*.whl

  test-on-windows:
    needs: windows
    strategy:
      fail-fast: false
      matrix:
        python: ["3.12", "3.13"]
    runs-on: windows-2025
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          name: wheels-windows
          path: dist
      - run: pip install "$(ls dist/*.whl)[all]" -r tests/python/requirements.txt
      - run: pytest tests/python
