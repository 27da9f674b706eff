# shellcheck shell=bash
# Builds the Python wheel, and tests it as users get it.

# Sets wheel_prefix where the packages are conda-forge's, and PYTHON.
enter_wheel_environment() {
    local version=${1:-}
    wheel_prefix=
    if [[ ${CHASM_PACKAGES:-conda} == conda && -n $(conda_tool) ]]; then
        # One wheel serves 3.12 and later.
        [[ -n $version ]] ||
            version=$(python3 -c 'import sys; print("3.%d" % min(sys.version_info[1], 12))')
        mkdir -p build-wheel
        { cat python/environment.yml && echo "  - python=$version"; } >build-wheel/environment.yml
        wheel_prefix=$PWD/build-wheel/env
        enter_conda_environment "$wheel_prefix" build-wheel/environment.yml
        PYTHON=$wheel_prefix/bin/python
        [[ -d build-wheel/notices/conda-meta ]] ||
            "$(conda_tool)" create -q -y --no-deps --override-channels -c conda-forge \
                -p "$PWD/build-wheel/notices" gdcm openjpeg charls >&2
    else
        say "without conda-forge, the wheel runs only where glibc is as new as here"
        need build venv
        PYTHON=python${version:-3}
    fi
}

# build_wheel [PYTHON VERSION], in a shell of its own, since it changes compilers.
build_wheel() (
    # A command substitution does not inherit it.
    set -e
    enter_wheel_environment "$@"
    local work
    work=$PWD/build-wheel/$("$PYTHON" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    work+=${wheel_prefix:+-conda}
    [[ -x $work/tools/bin/auditwheel ]] || {
        "$PYTHON" -m venv "$work/tools"
        "$work/tools/bin/pip" install -q 'nanobind>=3.1,<4' scikit-build-core 'cmake<4' \
            wheel patchelf auditwheel
    }
    PATH=$work/tools/bin:$PATH
    rm -rf "$work/raw" build/dist/*linux*.whl
    say "compiling the wheel; $work/build.log shows how far it is"
    if ! {
        CMAKE_ARGS="${CHASM_CMAKE:-} -DCHASM_BENCHMARKS=OFF" \
            CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-$(nproc)} \
            pip wheel -v . --no-deps --no-build-isolation --config-settings "build-dir=$work/tree" \
            --wheel-dir "$work/raw" &&
            python -B scripts/repair_wheel.py "$work"/raw/*.whl build/dist \
                ${wheel_prefix:+"$wheel_prefix" build-wheel/notices}
    } >"$work/build.log" 2>&1; then
        tail -60 "$work/build.log" >&2
        fail "the wheel could not be built; see above"
    fi
    ls "$PWD"/build/dist/*linux*.whl
)

# with_wheel ARGUMENT...: runs Python in a new environment that has it, outside the checkout.
with_wheel() (
    local root=$PWD place
    CHASM_WHEEL=$(build_wheel "")
    export CHASM_WHEEL
    place=$(mktemp -d)
    # shellcheck disable=SC2064
    trap "rm -rf '$place'" EXIT
    cd "$place" || exit
    python3 -m venv env
    env/bin/pip install -q "${CHASM_WHEEL}[all]" -r "$root/tests/python/requirements.txt"
    env/bin/python -B "$@"
)
