import os
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT


def run(*command, **options):
    result = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def run_example(source, folder, *options):
    run("cmake", "-S", ROOT / source, "-B", folder, "-G", "Ninja", *options)
    run("cmake", "--build", folder)
    return run(folder / "example")


EXAMPLE_OUTPUT = "left: habitat 1, right: habitat 2\n"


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
        "chasm/configs/stable.json",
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


@pytest.mark.parametrize("source", ["examples/library", "tests/releases/1/example"])
def test_the_example_builds_against_the_installed_package(source, prefix, tmp_path):
    assert run_example(source, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}") == EXAMPLE_OUTPUT


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="FetchContent needs a git clone")
def test_the_example_builds_through_fetch_content(tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    assert (
        run_example(
            "examples/library",
            tmp_path,
            f"-DCHASM_GIT_URL={ROOT.as_uri()}",
            f"-DCHASM_GIT_TAG={commit}",
            "-DCHASM_CUDA=OFF",
        )
        == EXAMPLE_OUTPUT
    )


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
