"""chasm init --from-pyradiomics."""

import json

import numpy as np
import pytest
from harness import SMALL_MAP, chasm, maps_of, read_table, save_nifti
from pyradiomics_values import PARAMETERS, SPACING, TABLE, VOXELS, volume_and_region

PARAMS = """\
# As in PyRadiomics' own examples
imageType:
  Original:
    binWidth: 5
  LoG:
    sigma: [1.0, 2.0]
  Wavelet: {}
featureClass:
  shape2D:
  firstorder: [Mean, 10Percentile, StandardDeviation]
  glcm:
    - 'Idmn'
    - MCC
  glrlm:
setting:
  binWidth: 25
  label: 2
  interpolator: 'sitkLanczosWindowedSinc'
  resampledPixelSpacing: [2, 2, 0]
  padDistance: 10
  force2D: True
  resegmentRange: [-3, 3]
  resegmentMode: sigma
  weightingNorm: euclidean
  gldm_a: 1
  binwidth: 3
"""


def translate(folder, text, encoding="utf-8", **options):
    (folder / "params.yaml").write_bytes(text.encode(encoding))
    return chasm("init", "--from-pyradiomics", folder / "params.yaml", **options)


@pytest.fixture(scope="module")
def own_names(tmp_path_factory):
    """chasm's name for each of PyRadiomics', which are translated one by one."""
    folder, names = tmp_path_factory.mktemp("names"), {}
    for row in read_table(TABLE):
        family, name = row["feature"].split("_")
        config = json.loads(translate(folder, f"featureClass: {{{family}: [{name}]}}").stdout)
        if config["descriptors"]:
            (names[row["feature"]],) = config["descriptors"]
    assert len(set(names.values())) == 92 + 14
    return names


@pytest.mark.parametrize("case", PARAMETERS)
def test_the_config_gives_pyradiomics_values(case, own_names, tmp_path):
    (tmp_path / "config.json").write_text(translate(tmp_path, json.dumps(PARAMETERS[case])).stdout)
    for name, values in zip(["ct", "mask"], volume_and_region(), strict=True):
        save_nifti(tmp_path / f"p01/{name}.nii.gz", values, np.diag([*SPACING, 1]))
    chasm("run", tmp_path / "config.json", settings=SMALL_MAP)
    maps, (region,) = maps_of(tmp_path / "results"), read_table(tmp_path / "results/habitats.csv")
    assert len(maps) == 92
    wrong = []
    for row in read_table(TABLE):
        name = own_names.get(row["feature"])
        if name is None or (name.startswith("shape") and case == "distances"):
            continue
        found = {"region": float(region[name])}
        found |= {at: maps[name][voxel[::-1]] for at, voxel in enumerate(VOXELS) if name in maps}
        # Variances along the axes divide by n - 1 here, as in IBSI.
        loose = name.endswith("axis_length")
        for where, value in found.items():
            exact = float(row[f"{case} {where}"]) - 3 * (name == "firstorder_kurtosis")
            if case == "normalized" and name.startswith("firstorder_"):
                # chasm's deviation divides by n.
                size = volume_and_region()[0].size
                power = 2 if name.endswith(("energy", "variance")) else 1
                if not name.endswith(("entropy", "uniformity", "skewness", "kurtosis")):
                    exact *= (size / (size - 1)) ** (power / 2)
            if value != pytest.approx(exact, rel=5e-3 if loose else 2e-5, abs=2e-5):
                wrong.append((name, where, value, exact))
    assert not wrong, "\n".join(map(str, wrong))


def test_each_setting_is_matched_or_named(tmp_path):
    result = translate(tmp_path, PARAMS)
    config = json.loads(result.stdout)
    assert config["cases"][0]["label"] == 2
    assert config["features"] == [
        "inverse_difference_moment_normalized",
        "firstorder_mean",
        "firstorder_10_percentile",
        "glrlm",
    ]
    assert config["haralick"]["levels"]["width"] == 5
    assert config["preprocess"]["resample_mm"] == [2, 2, None]
    assert config["preprocess"]["outlier_sigma"] == 3
    assert config["region_features"] == "2.5d_merged"
    warnings = [line for line in result.stderr.splitlines() if line.startswith("warning")]
    named = "LoG Wavelet shape2D StandardDeviation MCC Lanczos weightingNorm gldm_a binwidth"
    assert all(any(name in line for line in warnings) for name in named.split())
    assert len(warnings) == len(named.split())
    assert "padDistance" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_gives_the_same(encoding, tmp_path):
    plain = translate(tmp_path, PARAMS).stdout
    assert translate(tmp_path, PARAMS.replace("\n", "\r\n"), encoding).stdout == plain
    assert translate(tmp_path, PARAMS.replace("\n", "\r"), encoding).stdout == plain


def test_merged_mappings_count_and_long_distances_are_named(tmp_path):
    text = "setting: {binWidth: 10, <<: {binWidth: 4, label: 3}, distances: [2, 4]}"
    result = translate(tmp_path, text)
    config = json.loads(result.stdout)
    assert (config["haralick"]["levels"]["width"], config["cases"][0]["label"]) == (10, 3)
    assert config["haralick"]["offsets"] == [2]
    assert "distances is not matched" in result.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("setting: [1", "line 1"),
        ("just words", "name: value"),
        ("setting:\n  binWidth: 2,5", "line 2: binWidth must be a number"),
        ("setting:\n  label: 1\n  label: 2", "line 3: label comes twice"),
        ("setting: {binWidth: -1}", "haralick.levels.width"),
        ("setting: {resegmentMode: Sigma}", "resegmentMode must be"),
        ("voxelSetting: {kernelRadius: 0}", "haralick.window"),
        ("featureClass: {glcm: Contrast}", "a list of features"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause, tmp_path):
    result = translate(tmp_path, text, status=2)
    assert "params.yaml" in result.stderr
    assert cause in result.stderr
    assert result.stdout == ""
