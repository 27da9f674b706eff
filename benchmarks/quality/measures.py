"""Measures how good habitats are. Usage: measures.py DATA [--tuning] [--tissues] [PART...]

A part is a method's name, "counts", "centring" or "rescan". --tuning takes the patients and seeds
that the recipe was chosen on, in place of the others. --tissues takes the measures of tissues.py.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import scans
import tissues
from methods import METHODS, Chasm, Method, agreement, flagged_share, write_study
from scans import WORK, Array, Scan, chasm
from scipy.stats import entropy


def shares_in(labels: list[Array]) -> Array:
    counts = np.array([np.bincount(image.ravel(), minlength=4)[1:4] for image in labels])
    shares: Array = counts / counts.sum(1, keepdims=True)
    return shares


def split(method: Method, whole: list[Scan]) -> float:
    even, odd = (method.each([scans.half(scan, parity) for scan in whole]) for parity in (0, 1))
    return agreement(even, odd)


def against_truth(method: Method, known: list[Scan]) -> float:
    return agreement(method.each(known), [scan.truth for scan in known if scan.truth is not None])


def measure(method: Method, data: Path, tuning: bool) -> dict[str, float]:
    first = 101 if tuning else 301
    random = np.random.default_rng(first)
    real = scans.patients(data, tuning)
    moved = [scans.shifted(scan) for scan in real]
    noise = [scans.pure_noise(scan, random) for scan in real]
    own = method.each(real)
    if isinstance(method, Chasm):
        flagged = flagged_share()
        method.each(noise)
        print(
            f"no spatial structure: {flagged:.0%} of CTs, {flagged_share():.0%} of noise",
            file=sys.stderr,
        )
    shared = method.cohort(real, real)
    shares = shares_in(shared)
    draws = [
        [real[index] for index in draw] for draw in random.integers(len(real), size=(5, len(real)))
    ]
    return {
        "noise": agreement(own, method.each([scans.noisier(scan, random) for scan in real])),
        "shift": agreement(own, method.each(moved)),
        "split": split(method, real),
        "split of pure noise": split(method, noise),
        "largest share": shares_in(own).max(1).mean(),
        "patient": 1 - entropy(shares, axis=1).mean() / entropy(shares.mean(0)),
        "cohort shift": agreement(shared, method.cohort(moved, moved)),
        "bootstrap": float(
            np.mean([agreement(shared, method.cohort(draw, real)) for draw in draws])
        ),
        "phantom": against_truth(method, [scans.phantom(first + n) for n in range(3)]),
        "mosaic": against_truth(method, [scans.mosaic(data, first + n) for n in range(12)]),
        "foci": against_truth(method, [scans.foci(scan, random) for scan in real]),
        "glioma": against_truth(method, scans.gliomas(data)),
    }


def chosen_counts(config: Path) -> dict[str, int]:
    """What each column of habitat_counts.csv would choose."""
    chasm("stability", config, "--repeats", 1, "--noise", 0, "--set", "region_features=none")
    with (config.parent / "out/habitat_counts.csv").open() as file:
        rows = list(csv.DictReader(file))
    signs = {
        "separation": 1,
        "silhouette": 1,
        "calinski_harabasz": 1,
        "davies_bouldin": -1,
        "split_ari": 1,
    }
    return {
        name: int(max(rows, key=lambda row: sign * float(row[name] or "nan"))["habitats"])
        for name, sign in signs.items()
        if rows[0][name]
    }


def count_rules(data: Path, tuning: bool) -> None:
    first = 101 if tuning else 301
    random = np.random.default_rng(first)
    kinds = {
        "phantoms": [(k, scans.phantom(first + n, k)) for k in range(2, 6) for n in range(3)],
        "mosaics": [(k, scans.mosaic(data, first + n, k)) for k in (2, 3) for n in range(3)],
        "foci": [(3, scans.foci(scan, random)) for scan in scans.patients(data, tuning)[:6]],
    }
    for kind, known in kinds.items():
        right: dict[str, int] = {}
        for count, scan in known:
            config = write_study("counts", [scan], {"recipe": "coherent"})
            for rule, chosen in chosen_counts(config).items():
                right[rule] = right.get(rule, 0) + (chosen == count)
        print(
            f"true count of {len(known)} {kind}:",
            ", ".join(f"{rule} {n}" for rule, n in right.items()),
            flush=True,
        )


def centring(_data: Path, tuning: bool) -> None:
    folder = WORK / "cohort"
    chasm("phantom", folder, "--cases", 24, "--seed", 101 if tuning else 301)
    ids = [f"p{number:02}" for number in range(1, 25)]
    truths = [scans.load(folder / name / "truth.nii.gz") for name in ids]
    varied = [number for number, truth in enumerate(truths) if truth.max() > 1]
    for centred in ("true", "false"):
        centring = f"scaling.center_cases={centred}"
        chasm("run", folder / "config.json", "--recipe", "coherent", "--set", centring)
        labels = [scans.load(folder / "results/cases" / name / "habitats.nii.gz") for name in ids]
        necrotic = np.bincount(np.array(labels)[np.array(truths) == 3]).argmax()
        errors = shares_in(labels)[:, necrotic - 1] - shares_in(truths)[:, 2]
        index = agreement([labels[n] for n in varied], [truths[n] for n in varied])
        print(
            f"cohort phantom, center_cases {centred}: {index:.2f} against the truth; the necrotic "
            f"share is off by {abs(errors).mean():.3f}, and at most {abs(errors).max():.3f}"
        )


def rescan(data: Path, _tuning: bool) -> None:
    first, second = pair = scans.rescans(data)
    print("| method | a model for each scan | one model of both | the first scan's model |")
    print("|---" * 4 + "|")
    for name, method in {"the default": Chasm({}), **METHODS}.items():
        labels = (
            method.each(pair),
            method.cohort(pair, pair),
            method.cohort([first], [first, second]),
        )
        print(f"| {name} |", *(f"{agreement([a], [b]):.2f} |" for a, b in labels), flush=True)


def main(data: Path, options: list[str]) -> None:
    tuning = "--tuning" in options
    others = {"counts": count_rules, "centring": centring, "rescan": rescan}
    parts = [part for part in options if not part.startswith("--")] or [*METHODS, *others]
    WORK.mkdir(exist_ok=True)
    for number, name in enumerate(part for part in parts if part not in others):
        row = (tissues.measure if "--tissues" in options else measure)(METHODS[name], data, tuning)
        if number == 0:
            print("| method |", " | ".join(row), "|\n" + "|---" * (len(row) + 1) + "|")
        print(f"| {name} |", " | ".join(f"{value:.2f}" for value in row.values()), "|", flush=True)
    for name in filter(others.__contains__, parts):
        others[name](data, tuning)


if __name__ == "__main__":
    if not (Path(sys.argv[1]) / "cohort").is_dir():
        sys.exit(f"{sys.argv[1]} has no cohort/; set CHASM_DATA to the public test data")
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
