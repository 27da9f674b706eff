"""Times feature_maps on an array beside the library's own call. Usage: python_calls.py DATA"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import chasm
import SimpleITK

BENCH = Path(__file__).resolve().parents[1] / "build/chasm-bench"
ROUNDS = 15
ROUND_SECONDS = 0.4


def library_ms(image: Path, work: str, window: int) -> float:
    report = subprocess.check_output(
        [
            BENCH,
            image,
            f"--benchmark_filter=^{work}/window:{window}/",
            f"--benchmark_min_time={ROUND_SECONDS}",
            "--benchmark_format=json",
        ],
        stderr=subprocess.DEVNULL,
    )
    return float(json.loads(report)["benchmarks"][0]["real_time"])


def python_ms(array: object, window: int) -> float:
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < ROUND_SECONDS:
        chasm.feature_maps(array, haralick={"window": window}, backend="cpu")
        calls += 1
    return 1000 * elapsed / calls


def main() -> None:
    image = Path(sys.argv[1], "benchmark/ct512.nii.gz")
    if not image.exists():
        sys.exit(f"{image} is absent; set CHASM_DATA (see CONTRIBUTING.md)")
    array = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(image))
    python_ms(array, 5)
    print("| window | kernels, ms | C++ call, ms | Python, ms | Python / C++ |")
    print("|---" * 5 + "|")
    for window in (5, 9, 31):
        # In turns, since a shared machine's speed drifts.
        rounds = [
            (
                library_ms(image, "features", window),
                library_ms(image, "extract", window),
                python_ms(array, window),
            )
            for _ in range(ROUNDS)
        ]
        times = " | ".join(f"{statistics.median(own):.0f}" for own in zip(*rounds, strict=True))
        ratio = statistics.median(ours / theirs for _, theirs, ours in rounds)
        print(f"| {window} | {times} | {ratio:.2f} |", flush=True)
    print(f"A call on 8 x 8 voxels takes {python_ms(array[:, :8, :8], 3):.2f} ms.")


if __name__ == "__main__":
    main()
