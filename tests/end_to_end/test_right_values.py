"""Inputs whose right value can be known, and is given by default."""

import numpy as np
import openpyxl
import pydicom
import pytest
from dicom_files import at_slice, box, edit, item, save_frames, save_rtstruct, save_series
from harness import chasm, printed_rows, read_table, save_nifti, textured, voxels_of, write_study
from scipy import ndimage
from test_doubts import IMAGE, SHAPE, nifti_case, placed, region, row_of, write_config
from test_suv import HEADER, STORED, TRACER, factor_after, save_pet


def feature(name, image, *arguments, **settings):
    rows = printed_rows("radiomics", image, *arguments, settings={"features": name, **settings})
    return float(rows[0]["value"])


def mean_of(image, *arguments, **settings):
    return feature("firstorder_mean", image, *arguments, **settings)


def add_philips_scale(dataset, scale):
    dataset.private_block(0x2005, "Philips MR Imaging DD 001", create=True).add_new(14, "FL", scale)
    return dataset


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("M_FFE", (IMAGE.mean() * 1.5 + 3) / (1.5 * 4)), ("ADC", IMAGE.mean() * 1.5 + 3)],
)
def test_philips_scale_is_taken_out_of_all_but_maps(kind, expected, tmp_path):
    rescale = {"RescaleSlope": 1.5, "RescaleIntercept": 3}
    header = {"Modality": "MR", "ImageType": ["ORIGINAL", "PRIMARY", kind]}
    series = save_series(tmp_path / "classic", IMAGE, **header, **rescale)
    for path in series.rglob("IM*"):
        edit(path, lambda dataset: add_philips_scale(dataset, 4))

    def add_to_frames(dataset):
        for frame in dataset.PerFrameFunctionalGroupsSequence:
            block = frame.private_block(0x2005, "Philips MR Imaging DD 005", create=True)
            block.add_new(15, "SQ", [add_philips_scale(item(), 4)])

    groups = [
        {**at_slice(z), "PixelValueTransformationSequence": [item(**rescale)]} for z in range(8)
    ]
    enhanced = save_frames(tmp_path / "enhanced.dcm", "5.1.4.1.1.4.1", IMAGE, groups, **header)
    edit(enhanced, add_to_frames)
    assert [mean_of(series), mean_of(enhanced)] == pytest.approx([expected] * 2)


def test_a_mapping_may_be_a_table_or_in_pieces(tmp_path):
    def mapping(first, last, **content):
        own = item(**content)
        own.add_new("RealWorldValueFirstValueMapped", "SS", first)
        own.add_new("RealWorldValueLastValueMapped", "SS", last)
        return own

    pieces = [
        mapping(500, 999, RealWorldValueSlope=2.0, RealWorldValueIntercept=1.0),
        mapping(0, 499, RealWorldValueLUTData=np.sqrt(np.arange(500)).tolist()),
    ]
    save_series(tmp_path / "s", IMAGE, RescaleSlope=3, RealWorldValueMappingSequence=pieces)
    expected = np.where(IMAGE < 500, np.sqrt(IMAGE, dtype=float), 2 * IMAGE + 1).mean()
    assert mean_of(tmp_path / "s") == pytest.approx(expected)


@pytest.mark.parametrize(("kind", "unit"), [("HU", "HU"), ("MGML", "mg/ml"), ("Z_EFF", "")])
def test_a_ct_has_the_unit_of_its_rescale_type(kind, unit, tmp_path):
    save_series(tmp_path / "ct", IMAGE, RescaleType=kind)
    chasm("run", write_config(tmp_path, {"image": "ct"}, {}))
    units = {row["column"]: row["unit"] for row in read_table(tmp_path / "out/columns.csv")}
    assert units["h1_mean"] == unit


SUV = STORED.mean() * factor_after(3600)


@pytest.mark.parametrize(
    ("changes", "fields", "expected"),
    [
        ({}, [], SUV),
        (
            {"SeriesTime": "094500", "FrameReferenceTime": 60000, "ActualFrameDuration": 120000},
            [],
            SUV,
        ),
        ({"Units": "GML"}, ["suv_weight_kg=41.8595"], STORED.mean() / 2),
        ({"Units": "GML"}, ["suv_dose_mbq=566.34"], STORED.mean() / 2),
        ({"Units": "GML", "PatientWeight": None}, ["suv_weight_kg=70"], STORED.mean()),
        *(
            ({"RadiopharmaceuticalStartTime": None}, [f"suv_injection_time={time}"], SUV)
            for time in ("1987/06/05 09:17:33", "5.6.1987 9:17:33", "6/5/87 9:17:33 AM", "91733")
        ),
    ],
)
def test_pet_becomes_suv_by_default(changes, fields, expected, tmp_path):
    options = [part for field in fields for part in ("--field", field)]
    assert mean_of(save_pet(tmp_path, **changes), *options) == pytest.approx(expected, 1e-4)


def test_a_spreadsheets_serial_number_is_no_time(tmp_path):
    field = "suv_injection_time=45356.3854"
    errors = chasm("radiomics", save_pet(tmp_path), "--field", field, status=1).stderr
    assert "suv_injection_time is no time" in errors


def test_legacy_enhanced_pet_is_converted(tmp_path):
    tracer = {"RadiopharmaceuticalInformationSequence": [item(**TRACER)]}
    inner = {key: HEADER[key] for key in ("Units", "DecayCorrection")}
    shared = item(UnassignedSharedConvertedAttributesSequence=[item(**inner, **tracer)])
    outer = {key: value for key, value in HEADER.items() if key not in inner}
    groups = [at_slice(z) for z in range(3)]
    path = tmp_path / "pet.dcm"
    save_frames(
        path, "5.1.4.1.1.128.1", STORED, groups, SharedFunctionalGroupsSequence=[shared], **outer
    )
    assert mean_of(path) == pytest.approx(SUV)


def test_a_stored_model_keeps_its_pet_as_stored(tmp_path):
    config = write_config(tmp_path, {"image": save_pet(tmp_path / "pet").name}, {})
    chasm("run", config, settings={"preprocess.suv": False})
    chasm("apply", tmp_path / "out/model.h5", config, "--output", tmp_path / "new")
    (row,) = read_table(tmp_path / "new/habitats.csv")
    assert float(row["h1_mean"]) == pytest.approx(STORED.mean())


def test_suv_has_region_features_under_coherent(tmp_path):
    save_pet(tmp_path / "scan")
    chasm("run", "--image", tmp_path / "scan", "--output", tmp_path / "out", "--recipe", "coherent")
    (row,) = read_table(tmp_path / "out/habitats.csv")
    # Bins of 0.25 SUV, from the one that holds the minimum.
    levels = np.floor((STORED * factor_after(3600)).astype(np.float32) / 0.25)
    assert float(row["glcm_joint_average"]) == pytest.approx(
        (levels - levels.min()).mean() + 1, 0.01
    )


@pytest.mark.parametrize(
    ("kind", "boxes", "pixels"),
    [
        ("CLOSED_PLANAR", [(3.5, 3, 13.5, 23), (8.5, 3, 18.5, 23)], 150),
        ("CLOSEDPLANAR_XOR", [(3.5, 3, 13.5, 23), (8.5, 3, 18.5, 23)], 100),
        ("CLOSED_PLANAR", [(6.5, 9, 10.5, 17), (3.5, 3, 13.5, 23), (7.5, 11, 9.5, 15)], 88),
        ("CLOSED_PLANAR", [(4, 3, 13, 23)], 100),
    ],
)
def test_contours_join_nest_and_own_their_paths(kind, boxes, pixels, tmp_path):
    series = save_series(tmp_path / "series", IMAGE)
    path = save_rtstruct(tmp_path / "rs.dcm", [(1, "GTV", [box(*own, 3) for own in boxes])])
    dataset = pydicom.dcmread(path)
    for contour in dataset.ROIContourSequence[0].ContourSequence:
        contour.ContourGeometricType = kind
    dataset.save_as(path)
    assert feature("shape_voxel_volume", series, "--mask", path) == 6 * pixels


def test_several_labels_are_joined_only_when_asked(tmp_path):
    case = nifti_case(tmp_path)
    save_nifti(tmp_path / case["mask"], (region() * (1 + (np.arange(36) > 10))).astype(np.uint8))
    config = write_config(tmp_path, case, {})
    assert "it has the labels 1, 2" in chasm("run", config, status=1).stderr
    for label, voxels in [("all", "2400"), (1, "600")]:
        chasm("run", config, "--force", settings={"label": label})
        assert row_of(tmp_path)["voxels"] == voxels


@pytest.mark.parametrize("top", [0.1, 0.3, 0.7])
def test_a_probability_map_is_cut_at_one_half(top, tmp_path):
    image = save_nifti(tmp_path / "image.nii", IMAGE)
    soft = top * ndimage.gaussian_filter(region().astype(float), 0.7)
    mask = save_nifti(tmp_path / "mask.nii", soft)
    if top > 0.5:
        assert feature("shape_voxel_volume", image, "--mask", mask) == 3 * (soft >= 0.5).sum()
    else:
        assert "cut at 0.5" in chasm("radiomics", image, "--mask", mask, status=1).stderr


@pytest.mark.parametrize("interpolation", ["linear", "bspline"])
def test_nan_around_a_region_costs_it_no_voxel(interpolation, tmp_path):
    mask = save_nifti(tmp_path / "mask.nii", region())
    settings = {"preprocess": {"resample_mm": [0.8, 0.8, 2], "interpolation": interpolation}}
    whole = voxels_of(
        save_nifti(tmp_path / "a.nii", IMAGE), tmp_path / "a", mask=mask, settings=settings
    )
    stripped = save_nifti(tmp_path / "b.nii", np.where(region(), IMAGE, np.nan))
    assert list(voxels_of(stripped, tmp_path / "b", mask=mask, settings=settings).region) == list(
        whole.region
    )
    flat = save_nifti(tmp_path / "c.nii", np.where(region(), 7.5, np.nan))
    assert mean_of(flat, "--mask", mask, **settings) == pytest.approx(7.5)


def test_a_voxel_between_two_takes_the_upper(tmp_path):
    """From the corner, 2 mm slices have centres at 1, 3, 5 mm, and 3 mm ones end at 3 and 6."""
    ramp = np.broadcast_to(np.arange(40, dtype=np.int16)[:, None, None], (40, 2, 2))
    steps = {"resample_mm": [None, None, 2], "align": "corner", "interpolation": "nearest"}
    image = save_nifti(tmp_path / "ramp.nii", ramp)
    values = voxels_of(image, tmp_path / "out", settings={"preprocess": steps}).values
    assert values[:, 0, 0].tolist() == [(2 * slice_ + 1) // 3 for slice_ in range(60)]


def test_a_fine_mask_is_resampled_once(tmp_path):
    image = save_nifti(tmp_path / "image.nii", IMAGE)
    z, y, x = np.ogrid[:44, :56, :56]
    ball = ((z - 21) ** 2 + (y - 28) ** 2 + (x - 28) ** 2 <= 14**2).astype(np.uint8)
    mask = save_nifti(tmp_path / "ball.nii", ball, np.diag([-0.5, -0.5, 0.5, 1]))
    steps = {"resample_mm": [0.5] * 3, "align": "corner", "mask_interpolation": "nearest"}
    assert feature("shape_voxel_volume", image, "--mask", mask, preprocess=steps) == ball.sum() / 8


@pytest.mark.parametrize("outside", [0, np.nan])
@pytest.mark.parametrize("standardized", [False, True])
def test_the_foreground_of_a_stripped_scan_is_all_of_its_tissue(outside, standardized, tmp_path):
    body = np.zeros(SHAPE, bool)
    body[1:7, 3:27, 3:33] = True
    tissue = IMAGE + 10.5 * np.arange(36)
    scores = (tissue - tissue[body].mean()) / tissue[body].std()
    image = save_nifti(
        tmp_path / "mr.nii", np.where(body, scores if standardized else tissue, outside)
    )
    mask = save_nifti(tmp_path / "mask.nii", region())
    steps = {"normalize": "zscore", "normalize_over": "foreground"}
    assert mean_of(image, "--mask", mask, preprocess=steps) == pytest.approx(
        scores[region() > 0].mean()
    )
    if standardized:
        settings = {"preprocess.bias_correction": True}
        errors = chasm("radiomics", image, "--mask", mask, settings=settings, status=1).stderr
        assert "needs tissue above 0" in errors


@pytest.mark.parametrize("shift", [(6, -6, 0), (35, -25, 10)])
def test_a_misplaced_header_changes_neither_registration_nor_bias(shift, tmp_path):
    random = np.random.default_rng(0)
    z, y, x = np.ogrid[-1:1:16j, -1:1:36j, -1:1:36j]
    anatomy = ndimage.gaussian_filter(random.normal(size=(16, 36, 36)), 1.5)
    lesion = z**2 + (y - 0.2) ** 2 + x**2 < 0.1
    body = z**2 + y**2 + x**2 < 0.8
    first = body * (300 + 40 * anatomy / anatomy.std() + 200 * lesion)
    grid = np.diag([3.0, 3, 4, 1])
    save_nifti(tmp_path / "t1.nii", first, grid)
    save_nifti(tmp_path / "mask.nii", lesion.astype(np.uint8), grid)
    case = {"images": {"t1": "t1.nii", "t2": "t2.nii"}, "mask": "mask.nii"}
    steps = {"register": "rigid", "bias_correction": True}
    config = write_config(tmp_path, case, {"channels": {"t2": {"preprocess": steps}}})
    rows = []
    for offset in [(0, 0, 0), shift]:
        save_nifti(tmp_path / "t2.nii", 2 * first, grid + placed(*offset) - placed())
        chasm("run", config)
        rows.append(row_of(tmp_path))
    assert rows[1]["voxels"] == str(lesion.sum())
    assert float(rows[1]["h1_t2_mean"]) == pytest.approx(float(rows[0]["h1_t2_mean"]), 0.005)


def test_a_ring_says_how_much_of_it_the_image_covers(tmp_path):
    chasm("run", write_config(tmp_path, nifti_case(tmp_path), {"rings_mm": [0.5, 3, 9]}))
    distances = ndimage.distance_transform_edt(np.pad(region(), 10) == 0, (3, 1, 1))
    ring = (distances > 0) & (distances <= 9)
    shares = [row_of(tmp_path)[f"ring{mm}_covered_share"] for mm in (0.5, 3, 9)]
    assert shares[:2] == ["", "1.0"]
    assert float(shares[2]) == pytest.approx(ring[10:-10, 10:-10, 10:-10].sum() / ring.sum())


def table_study(folder, content, name="cohort.csv", **keys):
    config = write_study(folder, cases=name, **keys)
    (folder / name).write_bytes(content)
    return config


def rows_from(config, **options):
    chasm("run", config, **options)
    return read_table(config.parent / "results/habitats.csv")


def test_a_workbook_gives_the_rows_of_its_csv(tmp_path):
    text = 'id,image,mask,age,site\n007,a.nii.gz,a_mask.nii.gz,61.5,"Köln, 1"\n'
    text += "8,b.nii.gz,b_mask.nii.gz,70,\n"
    expected = rows_from(table_study(tmp_path, text.encode()))
    book = openpyxl.Workbook()
    for row in [
        ["Our cohort"],
        ["id", "image", "mask", "age", "site"],
        [7, "a.nii.gz", "a_mask.nii.gz", 61.5, "Köln, 1"],
        [8, "b.nii.gz", "b_mask.nii.gz", 70],
    ]:
        book.active.append(row)
    book.active["A3"].number_format = "000"
    book.save(tmp_path / "cohort.xlsx")
    assert rows_from(write_study(tmp_path, cases="cohort.xlsx")) == expected
    damaged = table_study(tmp_path, (tmp_path / "cohort.xlsx").read_bytes()[:900], "cohort.xlsx")
    assert "damaged" in chasm("run", damaged, status=2).stderr
    assert "openpyxl" in chasm("run", damaged, status=2, env={"CHASM_PYTHON": "/none"}).stderr


def test_an_encoding_is_named_and_never_guessed(tmp_path):
    config = table_study(tmp_path, "id,image,mask\n病例1,a.nii.gz,a_mask.nii.gz\n".encode("gbk"))
    assert '"encoding"' in chasm("run", config, status=2).stderr
    assert "unknown" in chasm("run", config, settings={"encoding": "gbq"}, status=2).stderr
    assert rows_from(config, settings={"encoding": "gbk"})[0]["id"] == "病例1"


def test_a_table_without_ids_takes_them_from_its_files(tmp_path):
    for name, seed in [("x", 0), ("y", 1)]:
        save_nifti(tmp_path / name / "scan.nii.gz", textured(seed))
    for images, ids in [
        (("a.nii.gz", "b.nii.gz"), "ab"),
        (("x/scan.nii.gz", "y/scan.nii.gz"), "xy"),
    ]:
        text = "Image,Mask,Label\n" + "".join(f"{own},a_mask.nii.gz,NA\n" for own in images)
        config = table_study(tmp_path, text.encode(), output=ids)
        chasm("run", config)
        assert [row["id"] for row in read_table(tmp_path / ids / "habitats.csv")] == list(ids)


@pytest.mark.parametrize(
    ("columns", "cells", "named"),
    [
        ("image_ct,image_pet", "a.nii.gz,pet_a", "image_pet"),
        ("image,suv_dose", "a.nii.gz,150", "suv_dose_mbq"),
        ("image,SUV weight", "a.nii.gz,70", "suv_weight_kg"),
    ],
)
def test_a_column_that_would_be_passed_over_is_refused(columns, cells, named, tmp_path):
    config = table_study(tmp_path, f"id,{columns}\na,{cells}\n".encode())
    assert named in chasm("run", config, status=2).stderr


def test_som_passes_ids_through(tmp_path):
    rows = "".join(f"{row},{row * 7 % 11},{row % 2 * 10}\n" for row in range(40))
    (tmp_path / "table.csv").write_text("id,Patient ID,lipid\n" + rows)
    chasm("som", tmp_path / "table.csv", "--output", tmp_path / "out")
    clusters = {
        (int(row["id"]) % 2, row["cluster"]) for row in read_table(tmp_path / "out/rows.csv")
    }
    assert len(clusters) == len({cluster for _, cluster in clusters}) == 2


def test_messages_give_remedies_that_work(tmp_path):
    config = write_study(tmp_path, descriptors=["glrlm"], descriptor_bin_width=0.001)
    assert "descriptor_bin_width to a larger number" in chasm("run", config, status=1).stderr
    names = ["a\x1b[2Jb", "x\ry", "\x9bz"]
    config = write_study(tmp_path, clustering={"habitats": 3, "names": names})
    assert chasm("run", config).stdout.replace("\n", "").isprintable()
    model = tmp_path / "results/model.h5"
    case = "--image", tmp_path / "a.nii.gz", "--mask", tmp_path / "a_mask.nii.gz"
    assert "ok" in chasm("check", "--model", model, *case).stdout


def test_nan_inside_a_region_spreads_to_what_is_interpolated_from_it(tmp_path):
    """At half the pixel size, a pixel is among the neighbors of 4 x 4 new ones."""
    mask = save_nifti(tmp_path / "mask.nii", region())
    holed = IMAGE.astype(np.float32)
    holed[tuple(np.argwhere(region()).mean(0).astype(int))] = np.nan
    whole, rest = (
        voxels_of(
            save_nifti(tmp_path / "a.nii", values),
            tmp_path / "out",
            mask=mask,
            settings={"preprocess.resample_mm": [0.5, 0.5, None]},
        ).region
        for values in (IMAGE, holed)
    )
    assert len(whole) - len(rest) == 16


def test_a_formula_without_its_result_is_no_empty_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "image", "mask"])
    book.active.append(["a", "a.nii.gz", '=A2&"_mask.nii.gz"'])
    book.save(tmp_path / "cohort.xlsx")
    config = write_study(tmp_path, cases="cohort.xlsx")
    assert "never calculated" in chasm("run", config, status=2).stderr
