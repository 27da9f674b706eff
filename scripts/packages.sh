# shellcheck shell=bash
# Gets dependencies: from Debian or Ubuntu with root, else into a conda-forge environment.

# Ubuntu's ITK links FFTW, which its package only recommends.
declare -A debian_packages=(
    [build]="g++ ccache cmake ninja-build
        libinsighttoolkit5-dev libfftw3-dev libgdcm-dev libeigen3-dev libhdf5-dev
        nlohmann-json3-dev libhwy-dev libcli11-dev libfmt-dev libssl-dev libtiff-dev libisal-dev
        libmuparser-dev libyaml-cpp-dev libfast-float-dev python3-openpyxl"
    [test]="git libgtest-dev libgmock-dev librapidcheck-dev libboost-context-dev hdf5-tools
        python3-pytest python3-scipy python3-h5py python3-nibabel python3-pil python3-pydicom
        python3-jsonschema python3-selenium python3-sklearn snakemake dicom3tools orthanc"
    [quick]="mold"
    [browser]="chromium chromium-driver"
    [thrust]="libthrust-dev"
    [bench]="libbenchmark-dev"
    [venv]="python3-venv python3-dev"
    [package]="dpkg-dev file"
    [lint]="clang-format-19 clang-tidy-19 shellcheck"
    [cross]="ccache cmake ninja-build make dpkg-dev python3-venv"
    [mingw]="g++-mingw-w64-x86-64-posix"
    [windows]="g++-mingw-w64-x86-64-posix libfast-float-dev libz-mingw-w64-dev wine wine64"
    [arm]="g++-aarch64-linux-gnu qemu-user"
    [libcxx]="clang-19 libc++-19-dev libc++abi-19-dev"
    [slurm]="slurmctld slurmd slurm-client munge iproute2"
    [fuzz]="clang-19 llvm-19 libclang-rt-19-dev"
)
PYTHON=python3

say() {
    echo "run: $*" >&2
}

fail() {
    say "$@"
    exit 1
}

missing_packages() {
    local group package
    for group in "$@"; do
        for package in ${debian_packages[$group]}; do
            [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
                echo "$package"
        done
    done
}

may_become_root() {
    ((EUID == 0)) || sudo -n true 2>/dev/null ||
        { [[ -t 0 ]] && command -v sudo >/dev/null && id -nG | grep -qwE 'sudo|admin|wheel'; }
}

install_with_apt() {
    local missing as_root=()
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} > 0)) || return 0
    say "installing these packages with apt-get, as root: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

conda_tool() {
    command -v micromamba mamba conda | head -1 || true
}

# enter_conda_environment PREFIX FILE
enter_conda_environment() {
    local prefix=$1 file=$2 tool hook
    [[ ${CONDA_PREFIX:-} != "$prefix" ]] || return 0
    if ! cmp -s "$file" "$prefix/environment.yml"; then
        tool=$(conda_tool)
        [[ -n $tool ]] || fail "without root and apt, dependencies come from conda-forge;" \
            "install micromamba (it needs no root) and run this again"
        say "creating a conda-forge environment in $prefix from $file"
        rm -rf "$prefix"
        "$tool" env create -q -y -p "$prefix" -f "$file" >&2
        cp "$file" "$prefix/environment.yml"
    fi
    export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix
    # The compilers' own scripts set CC, CXX and their flags, and read unset variables.
    set +eu
    for hook in "$prefix"/etc/conda/activate.d/*.sh; do
        # shellcheck source=/dev/null
        source "$hook" >/dev/null
    done
    set -eu
}

# need GROUP...: provides those groups of packages.
need() {
    if [[ -z ${CHASM_PACKAGES:-} ]]; then
        CHASM_PACKAGES=conda
        if [[ ! -d build-env ]] && command -v apt-get >/dev/null &&
            { [[ -z $(missing_packages "$@") ]] || may_become_root; }; then
            CHASM_PACKAGES=apt
        fi
    fi
    case $CHASM_PACKAGES in
    apt)
        install_with_apt "$@"
        # Debian's Python modules belong to Debian's Python, whatever else is on the PATH.
        PYTHON=/usr/bin/python3
        ;;
    conda) enter_conda_environment "$PWD/build-env" environment.yml ;;
    none) ;;
    *) fail "CHASM_PACKAGES is '$CHASM_PACKAGES'; use apt, conda or none" ;;
    esac
    export PYTHON
}
