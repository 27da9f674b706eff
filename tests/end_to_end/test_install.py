import ctypes
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import BUILD, ROOT, case_file, load_nifti, run_image, save_nifti, textured


def run(*command, **options):
    result = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_project(source, folder, *options):
    run("cmake", "-S", ROOT / source, "-B", folder, "-G", "Ninja", *options)
    run("cmake", "--build", folder)
    return folder


def run_example(source, folder, *options):
    return run(build_project(source, folder, *options) / "example").splitlines()


def check_example(lines):
    assert lines[0] == "left: habitat 1, right: habitat 2"
    # The thirds have 1,200 pixels, and means of 2 and 99.5.
    sizes, means = np.array([line.split()[::6] for line in lines[1:]], float).T
    assert sizes == pytest.approx([2400, 1200], abs=120)
    assert means == pytest.approx([2, 99.5], abs=10)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_installed_program_runs_the_phantom_study(prefix, tmp_path):
    run(prefix / "bin/chasm", "phantom", ".", cwd=tmp_path)
    assert "report.html" in run(
        prefix / "bin/chasm", "run", "config.json", "--set", "som.epochs=3", cwd=tmp_path
    )
    assert str(ROOT) + "/build/" not in run("ldd", prefix / "bin/chasm")
    for path in (
        "chasm/configs/multi-sequence-mr.json",
        "chasm/chasm.schema.json",
        "man/man1/chasm.1",
        "bash-completion/completions/chasm",
    ):
        assert (prefix / "share" / path).is_file()


def test_the_installed_headers_need_no_others(prefix, tmp_path):
    headers = sorted((prefix / "include/chasm").rglob("*.hpp"))
    assert len(headers) > 20
    (tmp_path / "all.cpp").write_text("".join(f'#include "{header}"\n' for header in headers))
    run(
        os.environ.get("CXX", "c++"),
        "-std=c++20",
        "-fsyntax-only",
        "-I",
        prefix / "include/chasm",
        tmp_path / "all.cpp",
    )


def test_the_manuals_snippet_compiles(prefix, tmp_path):
    snippet = (ROOT / "docs/developers/library.md").read_text().split("```")[1].removeprefix("cpp")
    head, body = snippet.split("\n\n", 1)
    function = "void find(const short* ct, const bool* mask, Index3 size, Grid grid)"
    (tmp_path / "a.cpp").write_text(f"{head}\n{function} {{{body}}}")
    run(
        os.environ.get("CXX", "c++"),
        "-std=c++20",
        "-fsyntax-only",
        "-I",
        prefix / "include/chasm",
        tmp_path / "a.cpp",
    )


def test_the_example_builds_against_the_installed_package(prefix, tmp_path):
    options = f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_DISABLE_FIND_PACKAGE_OpenSSL=ON"
    check_example(run_example("examples/library", tmp_path, *options))


def test_a_shared_module_gives_two_threads_the_programs_labels(prefix, tmp_path):
    module = (
        build_project("tests/end_to_end/module", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
        / "liblabels.so"
    )
    assert not re.search("ITK|hdf5|gdcm", run("ldd", module))

    def labels_of(view):
        labels = np.empty(view.shape, np.uint8)
        ctypes.CDLL(module).find_labels(
            view.ctypes, view.ctypes.shape, view.ctypes.strides, labels.ctypes
        )
        return labels

    views = textured(1)[:, ::-1, ::2], np.asfortranarray(textured(2))
    with ThreadPoolExecutor(2) as threads:
        found = list(threads.map(labels_of, views))
    for number, view in enumerate(views):
        run_image(save_nifti(tmp_path / f"{number}.nii", view), tmp_path / f"out{number}")
        assert np.array_equal(
            found[number], load_nifti(case_file(tmp_path / f"out{number}", "habitats.nii.gz"))
        )


def test_the_example_builds_through_fetch_content(tmp_path):
    # With this checkout's sources and flags, ccache has the libraries' objects already.
    flags = re.findall(
        r"^(?:CHASM_WERROR|CMAKE_BUILD_TYPE):.*",
        (BUILD / "CMakeCache.txt").read_text(),
        re.MULTILINE,
    )
    options = [
        f"CHASM_GIT_URL={ROOT.as_uri()}",
        f"FETCHCONTENT_SOURCE_DIR_CHASM={ROOT}",
        "CHASM_CUDA=OFF",
        *flags,
    ]
    check_example(run_example("examples/library", tmp_path, *(f"-D{option}" for option in options)))


@pytest.mark.skipif(
    not shutil.which("dpkg-shlibdeps") or "CONDA_PREFIX" in os.environ,
    reason="a .deb needs Debian's libraries and dpkg-dev",
)
def test_the_package_declares_its_dependencies(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", cwd=tmp_path)
    (package,) = tmp_path.glob("chasm_*.deb")
    assert all(
        name in run("dpkg-deb", "-f", package, "Depends")
        for name in ("libinsighttoolkit", "libhdf5", "libgdcm")
    )
    run("dpkg-deb", "-x", package, tmp_path)
    assert "cpu, " in run(tmp_path / "usr/bin/chasm", "doctor")
