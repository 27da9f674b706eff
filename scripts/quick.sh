# shellcheck shell=bash
# The edit loop: a tree of its own, for the CPU alone, with the Python module in it.

# build_quick TARGET...
build_quick() {
    need build test venv quick
    local wanted
    wanted=$(cat pyproject.toml tests/python/requirements.txt | cksum)
    if [[ $wanted != "$(cat build-quick/env/installed 2>/dev/null)" ]]; then
        say "installing what the Python tests need from PyPI into build-quick/env"
        "$PYTHON" -m venv build-quick/env
        "$PYTHON" - <<'END' | xargs -d '\n' build-quick/env/bin/pip install -q -r tests/python/requirements.txt
import tomllib

with open("pyproject.toml", "rb") as file:
    package = tomllib.load(file)
extras = package["project"]["optional-dependencies"]
del extras["all"]
first = package["build-system"]["requires"] + package["project"]["dependencies"]
print(*sum(extras.values(), first), sep="\n")
END
        echo "$wanted" >build-quick/env/installed
    fi
    # Another checkout then finds this one's objects in the cache.
    export CCACHE_BASEDIR=$PWD CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    [[ -f build-quick/build.ninja ]] ||
        configure build-quick -DCHASM_QUICK=ON -DCHASM_CUDA=OFF -DCHASM_TESTS=ON -DCHASM_MODULE=ON \
            -DCHASM_WERROR=ON -DPython_EXECUTABLE="$PWD/build-quick/env/bin/python"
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
