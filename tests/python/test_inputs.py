import warnings

import chasm
import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from pandas.testing import assert_frame_equal
from samples import SMALL, SPACING, case, cohort, computed, itk

IMAGE, MASK = case()["image"], case()["mask"]


def values(image, mask=MASK, **keys):
    return chasm.feature_maps(image, mask, haralick={"window": 3}, **keys).values.tobytes()


def test_contrast_by_hand():
    # In a 3 x 3 window of a ramp along x, every pair at 0 degrees differs by the slope.
    ramp = np.tile(np.arange(0, 21, 3), (5, 1))
    maps = chasm.feature_maps(
        ramp, ramp == 9, features=["contrast"], haralick={"window": 3, "directions": [0]}
    )
    assert np.array_equal(maps["contrast"], np.where(ramp == 9, 9, np.nan), equal_nan=True)
    region = chasm.region_features(ramp, features=["contrast"], haralick={"directions": [0]})
    assert region.to_dict() == {"contrast": 9}


@pytest.mark.parametrize("dtype", [*"bBhHiIlLefdgO", ">i2", ">u4", ">f8"])
def test_any_type_order_and_stride(dtype):
    plain = np.abs(IMAGE) % 100
    own, mask = plain.astype(dtype), MASK.astype(dtype)
    wide = np.zeros((8, 30, 108), dtype)
    wide[::-2, :, 1::3] = own
    packed = np.zeros(own.shape, [("gap", "u1"), ("value", dtype)])
    packed["value"] = own
    own.flags.writeable = False
    for twin in (own, np.asfortranarray(own), wide[::-2, :, 1::3], packed["value"], own[None]):
        assert values(twin, np.asfortranarray(mask)) == values(plain)


def test_lists_broadcasts_and_labels():
    assert values(IMAGE.tolist(), MASK > 0) == values(IMAGE)
    assert values(IMAGE, np.broadcast_to(True, IMAGE.shape)) == values(IMAGE, None)
    assert values(IMAGE, 2 + MASK * 3, label=np.int64(5)) == values(IMAGE)


@pytest.mark.parametrize("seed", range(6))
def test_every_kind_of_image_keeps_its_geometry(seed, tmp_path):
    turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    image = itk(IMAGE)
    image.SetDirection(turn.ravel())
    sitk.WriteImage(image, tmp_path / "a.nii.gz")
    for given in (image, tmp_path / "a.nii.gz", nibabel.load(tmp_path / "a.nii.gz")):
        maps = chasm.feature_maps(given, MASK, features=["contrast"])
        assert isinstance(maps.image("contrast"), nibabel.Nifti1Image) == hasattr(given, "affine")
        nibabel.save(maps.image("contrast", "nibabel"), tmp_path / "b.nii")
        for back in (maps.image("contrast", "SimpleITK"), sitk.ReadImage(tmp_path / "b.nii")):
            corner = back.TransformIndexToPhysicalPoint((35, 29, 3))
            assert corner == pytest.approx(
                image.TransformIndexToPhysicalPoint((35, 29, 3)), abs=1e-3
            )
        own = sitk.GetArrayFromImage(maps.image("contrast", "SimpleITK"))
        assert np.array_equal(np.isfinite(own), MASK > 0)


def test_a_mask_with_geometry_may_be_a_crop_or_flipped():
    mask = itk(MASK)
    assert values(itk(IMAGE), mask[2:35, 1:29, 1:]) == values(IMAGE)
    assert values(itk(IMAGE), mask[::-1, ::-1, :]) == values(IMAGE)


def test_a_slice_stays_a_slice():
    for image, spacing in ((IMAGE[1], (1, 0.75)), (itk(IMAGE)[:, :, 1], None)):
        maps = chasm.feature_maps(image, MASK[1], spacing=spacing)
        assert maps["contrast"].shape == (30, 36)
        assert maps.image("contrast").GetSpacing() == (0.75, 1)


@pytest.mark.parametrize(
    ("image", "mask", "keys", "message"),
    [
        (IMAGE, MASK.T, {}, r"mask has the shape \(36, 30, 4\).*transpose"),
        (IMAGE, MASK[1:], {}, "on one grid"),
        (itk(IMAGE), MASK.T, {}, "transpose"),
        (IMAGE, itk(MASK.T), {}, "transpose"),
        (itk(IMAGE), sitk.GetImageFromArray(MASK.T), {}, "transpose"),
        (nibabel.Nifti1Image(IMAGE.T, np.eye(4)), MASK.T, {}, "transpose"),
        ({"ct": IMAGE, "pet": IMAGE[:, ::2]}, MASK, {}, "pet has the shape"),
        (itk(IMAGE), itk(MASK, SPACING[::-1]), {}, "but the spacing"),
        (itk(IMAGE), MASK, {"spacing": SPACING[::-1]}, "z, y, x order"),
        (IMAGE, MASK, {"spacing": (1, 1)}, "z, y and x size"),
        (IMAGE, MASK, {"spacing": (1, 0, np.nan)}, "z, y and x size"),
        (IMAGE, MASK, {"spacing": "1 mm"}, "z, y and x size"),
        (IMAGE, MASK, {"preprocess": {"resample_mm": [2, 2, 2]}}, "no spacing to resample"),
        (np.stack([IMAGE, IMAGE]), MASK, {}, "one volume"),
        (IMAGE[:0], None, {}, "has the shape"),
        (IMAGE * 1j, MASK, {}, "real numbers"),
        (object(), MASK, {}, "real numbers"),
        ([[1, 2], [3]], None, {}, "no array of numbers"),
        (np.ma.masked_less(IMAGE, 0), MASK, {}, "masked array"),
        (sitk.Image((4, 4), sitk.sitkVectorUInt8, 3), None, {}, "several values"),
        (IMAGE, MASK * 0, {}, "the mask"),
        (IMAGE, MASK, {"label": 7}, 'no label "7"'),
        ("absent.nii", MASK, {}, "absent.nii"),
        ({"ct": IMAGE, "pet": "absent.nii"}, MASK, {}, "absent.nii"),
        (IMAGE, MASK, {"som": {"rows": 3}}, "no effect on feature maps"),
        (IMAGE, MASK, {"output": "out"}, "chasm.run"),
        (IMAGE, MASK, {"haralick": {"window": np.nan}}, "cannot be used"),
    ],
)
def test_what_does_not_match_is_refused(image, mask, keys, message):
    with pytest.raises(chasm.Error, match=message):
        chasm.feature_maps(image, mask, **keys)


def test_accepted_doubts_are_warnings_at_the_callers_line():
    square = IMAGE[:, :, :30]
    with pytest.raises(chasm.Error, match=r"looks reversed.*z, y, x order.*axis_order"):
        chasm.feature_maps(square, spacing=(1, 1, 3))
    with pytest.warns(chasm.ChasmWarning, match="looks reversed") as caught:
        chasm.feature_maps(square, spacing=(1, 1, 3), accept="axis_order")
    assert caught[0].filename == __file__
    with pytest.raises(chasm.Error, match="fits either way"):
        chasm.feature_maps(nibabel.Nifti1Image(square[:, :, :4], np.eye(4)), square[:, :, :4] > 0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        chasm.feature_maps(square, spacing=(3, 1, 1))


def test_a_model_knows_its_spacing():
    model = chasm.Habitats(**SMALL).fit(cohort())
    with pytest.raises(chasm.UsageError, match="its reverse"):
        model.predict(IMAGE, MASK, spacing=SPACING[::-1])
    assert "without a spacing" in model.predict(IMAGE, MASK).warnings[0]


def test_a_dataframe_keeps_its_order_index_and_columns():
    extra = {"id": [30, 4, 100], "code": ["007", 'a,"b"\nc', None], "voxels": [0.1, np.nan, 3]}
    frame = pd.DataFrame(cohort(), index=list("xyz")).assign(**extra)
    table = chasm.Habitats(**SMALL).fit(frame).table_
    assert_frame_equal(table[["id", "code"]], frame[["id", "code"]])
    assert table["voxels"].tolist() == [own["mask"].sum() for own in cohort()]
    listed = [{**own, "id": number} for own, number in zip(cohort(), extra["id"], strict=True)]
    twin = chasm.Habitats(**SMALL).fit(listed).table_.drop(columns="id")
    assert_frame_equal(table[twin.columns].reset_index(drop=True), twin, check_exact=True)
    by_id = chasm.Habitats(**SMALL).fit_transform(frame.set_index("id"))
    assert by_id.index.tolist() == extra["id"]


def test_channels_in_every_spelling():
    named = [{"id": own["id"], "ct": itk(own["image"]), "mask": own["mask"]} for own in cohort()]
    dicts = [
        {**own, "images": {"ct": (ct := own.pop("ct")), "mr": ct * 2}} for own in map(dict, named)
    ]
    dicts = [{key: own[key] for key in ("id", "mask", "images")} for own in dicts]
    columns = [
        {"id": own["id"], "image_ct": own["ct"], "image_mr": own["ct"] * 2, "mask": own["mask"]}
        for own in named
    ]
    model = chasm.Habitats(**SMALL).fit(iter(dicts))
    for cases in (pd.DataFrame(dicts), pd.DataFrame(columns)):
        assert_frame_equal(model.transform(cases), computed(model.table_), check_exact=True)
    swapped = dict(reversed(dicts[0]["images"].items()))
    assert (
        model.predict(swapped, dicts[0]["mask"]).table["h1_voxels"][0]
        == model.table_["h1_voxels"][0]
    )
    with pytest.raises(chasm.UsageError, match="channels ct, mr"):
        model.predict(IMAGE, MASK)


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([case(), {**case(1), "mask": MASK.T}], "^case p1: the mask has the shape"),
        ([case(), case()], "repeats"),
        ([], "no cases"),
        ([IMAGE], "list of dicts"),
        ([{**case(), "msk": MASK}], 'unknown key "msk".*mask'),
        (pd.DataFrame([case(), {"id": "b"}]), "^row 1: "),
        ("absent.csv", "absent.csv"),
    ],
)
def test_bad_cases_are_named(cases, message):
    with pytest.raises(chasm.Error, match=message):
        chasm.Habitats(**SMALL).fit(cases)
