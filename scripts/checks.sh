# shellcheck shell=bash
# The checks that CI runs beside the tests, and the fuzzers.

tracked() {
    git ls-files --cached --others --exclude-standard -- "$@"
}

# conda-forge has it, and Debian does not.
actionlint() {
    if [[ -z $(conda_tool) ]]; then
        say "without micromamba there is no actionlint, so .github/ is not checked"
        return
    fi
    [[ -x build-lint/actions/bin/actionlint ]] || "$(conda_tool)" create -q -y --override-channels \
        -c conda-forge -p "$PWD/build-lint/actions" actionlint >&2
    build-lint/actions/bin/actionlint .github/workflows/*.yml
}

lint() {
    need build test bench lint venv mingw
    has_nvcc || need thrust
    if ! cmp -s scripts/lint-requirements.txt build-lint/requirements.txt; then
        say "installing ruff, deno, mypy and what they read from PyPI into build-lint"
        "$PYTHON" -m venv build-lint
        build-lint/bin/pip install -q -r scripts/lint-requirements.txt
        cp scripts/lint-requirements.txt build-lint/requirements.txt
    fi
    tracked '*.cpp' '*.hpp' '*.cu' '*.cuh' '*.h' | xargs clang-format-19 --dry-run --Werror
    tracked run .ci/run '*.sh' '*.bash' | xargs shellcheck
    # The page joins its scripts, so they share their names.
    cat <(echo 'const { document, Image, IntersectionObserver, XMLSerializer } = globalThis;') report/*.js |
        DENO_NO_UPDATE_CHECK=1 build-lint/bin/deno lint --rules-include=no-undef,eqeqeq -
    build-lint/bin/ruff check -q .
    build-lint/bin/ruff format -q --check .
    tracked '*.py' '*.pyi' ':!tests' | xargs build-lint/bin/mypy --strict --ignore-missing-imports \
        --cache-dir build-lint/cache
    actionlint
    "$PYTHON" -B scripts/check_arrows.py
    configure build-lint/tree -DCHASM_TESTS=ON -DCHASM_BENCHMARKS=ON -DCHASM_MODULE=ON \
        -DPython_EXECUTABLE="$PWD/build-lint/bin/python"
    "$PYTHON" -B scripts/tidy.py build-lint/tree "$@"
}

sanitize() {
    need build test
    need thrust
    configure build-sanitize -DCHASM_TESTS=ON -DCHASM_SANITIZE=ON -DCHASM_CUDA=OFF \
        -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG="-Og -g1"
    compile build-sanitize chasm chasm-tests
    ctest --test-dir build-sanitize -j "$(nproc)" --output-on-failure --no-tests=error \
        -R '^(units|cpu-cases|test_images|test_pictures|test_dicom|test_masks|test_radiomics)$'
}

races() {
    build_tests
    compile build chasm-tests-races
    # ThreadSanitizer cannot start under the address randomization of newer kernels.
    setarch -R build/chasm-tests-races --gtest_brief=1
}

coverage() {
    build_tests
    compile build chasm-tests-coverage
    find build -name '*.gcda' -delete
    build/chasm-tests-coverage --gtest_brief=1 \
        --gtest_filter='EmulatedBackend*:*/cuda*'
    "$PYTHON" -B scripts/cuda_coverage.py build
}

kernels() {
    need build venv
    require_nvcc
    configure build-kernels -DCHASM_PROGRAM=OFF -UCMAKE_CUDA_ARCHITECTURES
    "$PYTHON" -B scripts/kernel_resources.py build-kernels
}

fuzz() {
    need build fuzz
    configure build-fuzz -DCHASM_FUZZ=ON -DCHASM_SANITIZE=ON -DCHASM_CUDA=OFF \
        -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
        -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG="-O1 -g1"
    compile build-fuzz chasm-fuzz
    local seconds=${1:-600} parser parsers=("${@:2}")
    ((${#parsers[@]} > 0)) || parsers=(config table rtstruct seg artifact)
    for parser in "${parsers[@]}"; do
        mkdir -p "build-fuzz/corpus/$parser"
        [[ $parser != config ]] || cp configs/*.json build-fuzz/corpus/config
        say "fuzzing $parser"
        CHASM_PARSER=$parser build-fuzz/chasm-fuzz "build-fuzz/corpus/$parser" \
            -max_total_time="$seconds" -timeout=30 \
            -artifact_prefix=build-fuzz/ -verbosity=0 -print_final_stats=1
    done
}
