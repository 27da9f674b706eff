"""chasm radiomics --pyradiomics, and chasm init --from-pyradiomics."""

import json

import numpy as np
import pyradiomics_settings as recorded
import pytest
from harness import (
    DATA,
    SMALL_MAP,
    case_file,
    chasm,
    load_nifti,
    maps_of,
    needs_data,
    printed_rows,
    read_table,
    save_nifti,
)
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
  interpolator: 'sitkLinear'
  resampledPixelSpacing: [2, 2, 0]
  padDistance: 10
  force2D: True
  resegmentRange: [-3, 3]
  resegmentMode: sigma
  weightingNorm:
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
        (names[row["feature"]],) = config["descriptors"]
    assert len(set(names.values())) == 93 + 14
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
        name = own_names[row["feature"]]
        found = {"region": float(region[name])}
        found |= {at: maps[name][voxel[::-1]] for at, voxel in enumerate(VOXELS) if name in maps}
        for where, value in found.items():
            # A map's kurtosis stays IBSI's excess.
            is_excess = name == "firstorder_kurtosis" and where != "region"
            exact = float(row[f"{case} {where}"]) - 3 * is_excess
            if value != pytest.approx(exact, rel=2e-5, abs=2e-5):
                wrong.append((name, where, value, exact))
    assert not wrong, "\n".join(map(str, wrong))


def write_case(folder, case):
    (folder / "params.yaml").write_text(json.dumps(recorded.parameters(case)))
    for name, values in zip(["ct", "mask"], recorded.image_and_mask(case), strict=True):
        save_nifti(folder / f"p01/{name}.nii.gz", values, np.diag([*SPACING, 1]))


def their_values(folder, *arguments, mask="p01/mask.nii.gz"):
    rows = printed_rows(
        "radiomics",
        *(folder / "p01/ct.nii.gz", "--mask", folder / mask),
        *("--pyradiomics", folder / "params.yaml", *arguments),
    )
    return {row["feature"]: float(row["value"]) for row in rows}


@pytest.mark.parametrize("case", recorded.CASES)
def test_the_command_prints_pyradiomics_names_and_values(case, tmp_path):
    write_case(tmp_path, case)
    expected = json.loads(recorded.RECORD.read_text())[case]
    assert their_values(tmp_path) == pytest.approx(expected, rel=1e-4)


@needs_data
def test_a_patients_values_are_those_of_pyradiomics():
    patient = DATA / "sarcoma/STS_019"
    rows = printed_rows(
        "radiomics",
        *(patient / "CT_image.nii.gz", "--mask", patient / "CT_mask.nii.gz"),
        *("--pyradiomics", DATA / "expected/pyradiomics_filters.yaml"),
    )
    expected = read_table(DATA / "expected/pyradiomics_filters_STS_019.csv")
    assert {row["feature"]: float(row["value"]) for row in rows} == pytest.approx(
        {row["feature"]: float(row["value"]) for row in expected}, rel=1e-3
    )


def study_row(folder):
    config = chasm("init", "--from-pyradiomics", folder / "params.yaml").stdout
    (folder / "config.json").write_text(config)
    chasm("run", folder / "config.json", settings=SMALL_MAP)
    (row,) = read_table(folder / "results/habitats.csv")
    return row


@pytest.mark.parametrize("case", ["floats", "slice", "normalized", "relative", "cropped"])
def test_a_study_has_them_for_the_whole_region(case, tmp_path):
    write_case(tmp_path, case)
    row, expected = study_row(tmp_path), json.loads(recorded.RECORD.read_text())[case]
    for own, theirs in {
        "shape_mesh_volume": "original_shape_MeshVolume",
        "firstorder_kurtosis": "original_firstorder_Kurtosis",
        "log_2_5mm__glcm_autocorrelation": "log-sigma-2-5-mm-3D_glcm_Autocorrelation",
        "logarithm__ngtdm_busyness": "logarithm_ngtdm_Busyness",
    }.items():
        assert float(row[own]) == pytest.approx(expected[theirs], rel=1e-4), own


def test_each_habitat_has_the_values_that_it_gets_as_a_mask(tmp_path):
    write_case(tmp_path, "images")
    row = study_row(tmp_path)
    for habitat in (1, 2, 3):
        mask = case_file(tmp_path / "results", "habitats.nii.gz")
        assert (load_nifti(mask) == habitat).sum() > 5
        expected = their_values(tmp_path, "--label", habitat, mask=mask)
        for own, theirs in {
            "shape_surface_area": "original_shape_SurfaceArea",
            "wavelet_llh__glcm_autocorrelation": "wavelet-LLH_glcm_Autocorrelation",
            "square__glcm_maximal_correlation_coefficient": "square_glcm_MCC",
            "log_2mm__firstorder_energy": "log-sigma-2-0-mm-3D_firstorder_Energy",
        }.items():
            assert float(row[f"h{habitat}_{own}"]) == pytest.approx(expected[theirs], rel=1e-5)


def test_a_table_gives_a_row_for_each_case_that_works(tmp_path):
    write_case(tmp_path, "integers")
    (tmp_path / "cohort.csv").write_text(
        "ID,Image,Mask,site\nb,absent.nii,p01/mask.nii.gz,x\na,p01/ct.nii.gz,p01/mask.nii.gz,y\n"
    )
    arguments = "radiomics", tmp_path / "cohort.csv", "--pyradiomics", tmp_path / "params.yaml"
    assert "case b" in chasm(*arguments, status=1).stderr
    (row,) = printed_rows(*arguments, status=1)
    assert (row.pop("id"), row.pop("site")) == ("a", "y")
    assert {name: float(value) for name, value in row.items()} == their_values(tmp_path)


def test_label_1_is_the_region_unless_the_file_names_another(tmp_path):
    write_case(tmp_path, "no interpolator")
    alone = their_values(tmp_path)
    mask = recorded.image_and_mask("integers")[1]
    mask[-1, -3:, -3:] = 2
    save_nifti(tmp_path / "p01/mask.nii.gz", mask, np.diag([*SPACING, 1]))
    assert their_values(tmp_path) == alone
    assert int(study_row(tmp_path)["voxels"]) == (mask == 1).sum()


def test_too_small_a_region_is_refused_as_it_is_there(tmp_path):
    write_case(tmp_path, "slice")
    for setting in ("minimumROIDimensions: 3", "minimumROISize: 900"):
        (tmp_path / "params.yaml").write_text(f"setting: {{{setting}}}")
        arguments = (
            "--mask",
            tmp_path / "p01/mask.nii.gz",
            "--pyradiomics",
            tmp_path / "params.yaml",
        )
        result = chasm("radiomics", tmp_path / "p01/ct.nii.gz", *arguments, status=1)
        assert setting.split(":")[0] in result.stderr


def test_each_setting_that_cannot_be_matched_is_refused_by_name(tmp_path):
    text = PARAMS.replace("sitkLinear", "sitkLineer").replace("Norm:", "Norm: euclidean")
    text = text.replace("Wavelet: {}", "Wavelet: {wavelet: dmey, normalize: true}\n  LBP3D: {}")
    result = translate(tmp_path, text + "  gldm_a: 1\n  binwidth: 3\n  distances: [11]", status=2)
    named = [
        "sitkLineer",
        "euclidean",
        "dmey",
        "normalize",
        "LBP3D",
        "gldm_a",
        "binwidth",
        "distances",
    ]
    assert [name for name in named if name not in result.stderr] == []
    assert result.stderr.count("cannot be matched") == len(named)
    assert result.stdout == ""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_gives_the_same(encoding, tmp_path):
    plain = translate(tmp_path, PARAMS).stdout
    assert translate(tmp_path, PARAMS.replace("\n", "\r\n"), encoding).stdout == plain
    assert translate(tmp_path, PARAMS.replace("\n", "\r"), encoding).stdout == plain


def test_merged_mappings_count(tmp_path):
    text = "setting: {binWidth: 10, <<: {binWidth: 4, label: 3}}"
    config = json.loads(translate(tmp_path, text).stdout)
    assert (config["haralick"]["levels"]["width"], config["label"]) == (10, 3)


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
