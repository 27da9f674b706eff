# shellcheck shell=bash
# Configures and compiles build folders.

has_nvcc() {
    command -v nvcc >/dev/null || [[ -x ${CUDA_HOME:-/usr/local/cuda}/bin/nvcc ]]
}

nvcc_advice="install the CUDA Toolkit 12 or newer (https://developer.nvidia.com/cuda-downloads),
or use CHASM_PACKAGES=conda, which brings nvcc; then remove build/ and build again"

require_nvcc() {
    has_nvcc || fail "this needs nvcc: $nvcc_advice"
}

# configure FOLDER [CMAKE OPTION...]. CHASM_CMAKE adds the user's options.
configure() {
    local folder=$1 options
    shift
    read -ra options <<<"${CHASM_CMAKE:-}"
    mkdir -p "$folder"
    # ITK's package prints notes about GDCM's tools that do not matter here.
    cmake -S . -B "$folder" -G Ninja "${options[@]}" "$@" >"$folder/configure.log" 2>&1 || {
        cat "$folder/configure.log" >&2
        fail "CMake could not configure $folder; see above"
    }
}

# compile FOLDER [TARGET...]
compile() {
    local folder=$1
    shift
    cmake --build "$folder" -j "${JOBS:-$(nproc)}" --target "${@:-all}" >&2
}

build_product() {
    need build
    has_nvcc || say "no nvcc, so this build is for the CPU alone. For GPUs, $nvcc_advice"
    configure build -DCHASM_KERNELS=all
    compile build chasm
}

test_python=$PWD/build-python/bin/python

# Installs what the module's build and its tests need for $test_python.
python_for_tests() {
    local wanted
    wanted=$(cat pyproject.toml tests/python/requirements.txt | cksum)
    if [[ $wanted != "$(cat build-python/installed 2>/dev/null)" ]]; then
        say "installing what the Python tests need from PyPI into build-python"
        "$PYTHON" -m venv build-python
        "$PYTHON" - <<'END' | xargs -d '\n' build-python/bin/pip install -q -r tests/python/requirements.txt
import tomllib

with open("pyproject.toml", "rb") as file:
    package = tomllib.load(file)
extras = package["project"]["optional-dependencies"]
del extras["all"]
first = package["build-system"]["requires"] + package["project"]["dependencies"]
print(*sum(extras.values(), first), sep="\n")
END
        echo "$wanted" >build-python/installed
    fi
}

build_tests() {
    need build test package venv
    python_for_tests
    has_nvcc || need thrust
    # Ubuntu has Chromium only as a snap, so there the browser test skips unless one is present.
    if grep -qx ID=debian /etc/os-release; then
        need browser
    fi
    # Tests need the kernels for one architecture, but keep what an earlier build compiled.
    local options=()
    grep -qs '^CHASM_KERNELS:.*=all' build/CMakeCache.txt || options=(-DCHASM_KERNELS=one)
    configure build -DCHASM_TESTS=ON -DCHASM_MODULE=ON -DPython_EXECUTABLE="$test_python" "${options[@]}"
    compile build
}
