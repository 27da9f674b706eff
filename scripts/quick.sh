# shellcheck shell=bash disable=SC2154
# The edit loop: a tree of its own, for the CPU alone, with the Python module in it.

# build_quick TARGET...
build_quick() {
    need build test venv quick
    python_for_tests
    # Another checkout then finds this one's objects in the cache.
    export CCACHE_BASEDIR=$PWD CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    [[ -f build-quick/build.ninja ]] ||
        configure build-quick -DCHASM_QUICK=ON -DCHASM_CUDA=OFF -DCHASM_TESTS=ON -DCHASM_MODULE=ON \
            -DCHASM_WERROR=ON -DPython_EXECUTABLE="$test_python"
    compile build-quick "$@"
}

# quick [PATTERN [CTEST ARGUMENT...]]
quick() {
    local pattern=${1:-^units$} chosen targets=()
    # These need the emulator, an installed build, or the speed of an optimized one.
    local choice=(--test-dir build-quick -R "$pattern"
        -E '^(cuda-hardware|test_emulated|test_install|test_limits)$')
    build_quick chasm
    chosen=$(ctest "${choice[@]}" -N)
    [[ ! $chosen =~ :\ (units|cpu-cases) ]] || targets+=(chasm-tests)
    [[ $chosen != *python_* ]] || targets+=(_core)
    ((${#targets[@]} == 0)) || compile build-quick "${targets[@]}"
    ctest "${choice[@]}" -j "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}
