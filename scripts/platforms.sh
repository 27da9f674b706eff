# shellcheck shell=bash disable=SC2154
# What can be checked of other systems on this one.

# same_bits windows|arm: the library's cases there and here.
same_bits() (
    set -e
    need build
    configure build
    compile build chasm-bits
    build/chasm-bits >build/bits.txt
    enter_cross "$1"
    cross_libraries eigen3 highway fmtlib
    configure "$cross/bits" --toolchain "$toolchain" -DCHASM_{PROGRAM,CUDA,BENCHMARKS}=OFF
    compile "$cross/bits" chasm-bits
    if [[ $1 == arm ]]; then
        qemu-aarch64 "$cross/bits/chasm-bits"
    else
        wine "$cross/bits/chasm-bits.exe" | tr -d '\r'
    fi >"$cross/bits.txt"
    diff build/bits.txt "$cross/bits.txt" || fail "these cases have other bits on $1"
    say "all $(wc -l <build/bits.txt) cases have the same bits on $1"
)

# As a Mac would. Nothing is linked, since Debian's libraries are built for libstdc++.
compile_with_libcxx() {
    need build venv libcxx
    python_for_tests
    local for_old_eigen=-D_LIBCPP_ENABLE_CXX20_REMOVED_TYPE_TRAITS
    configure build-libcxx -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
        -DCMAKE_CXX_FLAGS="-stdlib=libc++ -Wno-pass-failed $for_old_eigen" -DCMAKE_BUILD_TYPE=None \
        -DCHASM_{CUDA,BENCHMARKS}=OFF -DCHASM_{MODULE,FROM_SCRATCH}=ON -DPython_EXECUTABLE="$test_python"
    local objects
    mapfile -t objects < <(ninja -C build-libcxx -t targets all | sed -n 's/\.o: .*/.o/p')
    compile build-libcxx "${objects[@]}"
    say "all ${#objects[@]} units compile with clang and libc++"
}

windows_libraries=(eigen3 insighttoolkit5 hdf5 highway fmtlib cli11 nlohmann-json3 muparser yaml-cpp
    libisal openssl tiff)

# conda-forge's, for its headers and to run the tests in.
get_windows_python() {
    [[ ! -f $cross/python/python.exe ]] || return 0
    [[ -n $(conda_tool) ]] || fail "Python for Windows comes from conda-forge; install micromamba"
    CONDA_SUBDIR=win-64 CONDA_OVERRIDE_WIN=10 "$(conda_tool)" create -q -y --override-channels \
        -c conda-forge -p "$cross/python" python=3.12 >&2
    # It hangs under wine, and Python does without.
    rm -f "$cross/python/DLLs/_wmi.pyd"
}

# Unpacks a wheel, adds the licences of all that it links, and packs it into build/dist.
finish_windows_wheel() {
    local name tree
    wheel unpack "$1" --dest "$cross/unpacked"
    tree=$(realpath "$cross"/unpacked/*/*.dist-info)
    for name in "${windows_libraries[@]}"; do
        install -D "$cross/sources/$name"-*/debian/copyright "$tree/licenses/bundled/$name/copyright"
    done
    for name in libfast-float-dev libz-mingw-w64-dev mingw-w64-common gcc-mingw-w64-base; do
        install -D "/usr/share/doc/$name/copyright" "$tree/licenses/bundled/$name/copyright"
    done
    install -D -t "$tree/licenses/bundled/nanobind" \
        "$cross"/tools/lib/*/site-packages/nanobind-*.dist-info/licenses/LICENSE
    mkdir -p build/dist
    wheel pack "$(dirname "$tree")" --dest-dir build/dist
}

build_windows_wheel() (
    set -e
    enter_cross windows
    cross_libraries "${windows_libraries[@]}"
    # It is only headers, so this system's package serves.
    (cd /usr && cp -pr --parents include/fast_float lib/cmake/FastFloat "$cross/prefix")
    get_windows_python
    [[ -x $cross/tools/bin/wheel ]] || {
        "$PYTHON" -m venv "$cross/tools"
        "$cross/tools/bin/pip" install -q 'nanobind>=3.1,<4' 'scikit-build-core>=1' 'cmake<4' wheel
    }
    PATH=$cross/tools/bin:$PATH
    rm -rf "$cross"/{raw,unpacked}
    say "compiling the wheel; $cross/build.log shows how far it is"
    if ! CMAKE_ARGS="${CHASM_CMAKE:-} -DCHASM_BENCHMARKS=OFF -DCHASM_CUDA=OFF" \
        CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-$(nproc)} \
        pip wheel -v . --no-deps --no-build-isolation --wheel-dir "$cross/raw" \
        --config-settings={build-dir="$cross/tree",wheel.py-api=,wheel.tags=cp312-abi3-win_amd64} \
        --config-settings=cmake.toolchain-file="$toolchain" >"$cross/build.log" 2>&1; then
        tail -60 "$cross/build.log" >&2
        fail "the wheel could not be built; see above"
    fi
    finish_windows_wheel "$cross"/raw/*.whl >&2
    ls "$PWD"/build/dist/*-win_amd64.whl
)

# Arguments go to pytest. Without any, it also compares the library's bits and a study's with Linux's.
test_windows() {
    local wheel site
    wheel=$(build_windows_wheel)
    enter_cross windows
    site=$cross/python/Lib/site-packages
    local install=("$cross/tools/bin/pip" install -q --no-compile --target "$site" --upgrade
        --platform win_amd64 --python-version 3.12)
    if [[ ! -f $site/lifelines/__init__.py ]]; then
        say "installing the tests' packages for Windows"
        # This one has no wheel. pip also judges markers by this system, so Windows' own are named.
        "$cross/tools/bin/pip" wheel -q --no-deps --wheel-dir "$cross/wheels" autograd-gamma
        "${install[@]}" --only-binary=:all: --find-links "$cross/wheels" "${wheel}[all]" \
            h5py pydicom pytest colorama tzdata
    fi
    "${install[@]}" --no-deps "$wheel"
    # Python under wine needs pipes, and no terminal.
    CHASM_DATA=$(winepath -w "$CHASM_DATA") PYTHONUTF8=1 wine "$cross/python/python.exe" -B -m pytest \
        -q -rs -p no:cacheprovider "${@:-tests/python}" < <(:) 2>&1 | cat
    (($# == 0)) || return 0
    same_bits windows
    need test
    build_product
    "$PYTHON" -B -m pytest -q -rs -p no:cacheprovider tests/platforms/test_windows.py
}

test_slurm() {
    need test slurm venv
    build_product
    # Debian's Snakemake is too old for the profile.
    [[ -x build-slurm/bin/snakemake ]] || {
        "$PYTHON" -m venv build-slurm
        build-slurm/bin/pip install -q 'snakemake>=8' snakemake-executor-plugin-slurm
    }
    local as_root=()
    ((EUID == 0)) || as_root=(sudo -E env)
    "${as_root[@]}" "$PYTHON" -B -m pytest -q -rs -p no:cacheprovider tests/platforms/test_slurm.py "$@"
}
