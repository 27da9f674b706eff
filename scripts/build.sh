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
    configure build -DCHASM_ONE_CUDA_ARCHITECTURE=OFF
    compile build chasm
}

build_tests() {
    need build test package
    has_nvcc || need thrust
    # Ubuntu has Chromium only as a snap, so there the browser test skips unless one is present.
    if grep -qx ID=debian /etc/os-release; then
        need browser
    fi
    # Tests need the kernels for one architecture, but keep what an earlier build compiled.
    local options=()
    [[ -f build/CMakeCache.txt ]] || options=(-DCHASM_ONE_CUDA_ARCHITECTURE=ON)
    configure build -DCHASM_TESTS=ON "${options[@]}"
    compile build
}
