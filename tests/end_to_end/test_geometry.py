"""Where voxels lie: headers' units and forms, and labels on the input's grid."""

import json

import nibabel
import numpy as np
import pytest
from harness import (
    SMALL_MAP,
    accepting,
    case_file,
    chasm,
    load_nifti,
    record_of,
    refusal,
    run_image,
    save_nifti,
    textured,
    voxels_of,
)
from PIL import Image, TiffImagePlugin
from scipy import ndimage
from scipy.spatial.transform import Rotation

VOXELS = textured(shape=(6, 20, 24))
REGION = np.zeros(VOXELS.shape, np.uint8)
REGION[1:5, 4:13, 6:17] = 1


def random_affine(random, centre, shape, spread):
    """A grid of any spacing, turn and handedness, whose middle lies near `centre`."""
    turn = random.choice(
        [
            Rotation.identity(),
            Rotation.create_group("O")[random.integers(24)],
            Rotation.random(random_state=random),
        ]
    )
    affine = np.eye(4)
    affine[:3, :3] = turn.as_matrix() * random.uniform(0.5, 3, 3) * random.choice([1, -1], 3)
    affine[:3, 3] = (
        centre + spread * random.normal(size=3) - affine[:3, :3] @ (np.array(shape[::-1]) - 1) / 2
    )
    # As a NIfTI header holds it.
    return affine.astype(np.float32).astype(float)


def places_in(affine, other, shape):
    """For each voxel of a grid, its z, y and x in another."""
    steps = np.linalg.inv(other) @ affine
    return (
        np.tensordot(steps[:3, :3], np.indices(shape)[::-1], 1) + steps[:3, 3, None, None, None]
    )[::-1]


@pytest.mark.parametrize("seed", range(6))
def test_labels_cover_the_mask_and_nothing_else_wherever_things_lie(seed, tmp_path):
    random = np.random.default_rng(seed)
    cases, expected = [], {}
    for name in map(str, range(25)):
        centre = random.normal(size=3) * 100
        shapes = [tuple(random.integers(2, 16, 3)), tuple(random.integers(1, 14, 3)), (70, 70, 70)]
        spreads = [0, random.choice([1, 5, 30]), random.choice([0, 0, 60])]
        affines = [
            random_affine(random, centre, *pair) for pair in zip(shapes, spreads, strict=True)
        ]
        mask = ndimage.gaussian_filter(random.normal(size=shapes[1]), random.uniform(0, 2)) > -0.02
        for role, voxels, affine in zip(
            "imc",
            (textured(1, shapes[0]), mask.astype(np.uint8), np.zeros(shapes[2], np.uint8)),
            affines,
            strict=True,
        ):
            save_nifti(tmp_path / f"{role}{name}.nii", voxels, affine)
        cases.append(
            {
                "id": name,
                "images": {"ct": f"i{name}.nii", "pet": f"c{name}.nii"},
                "mask": f"m{name}.nii",
            }
        )
        placed = ndimage.map_coordinates(
            np.pad(mask, 1), places_in(affines[0], affines[1], shapes[0]) + 1, order=0
        )
        expected[name] = (
            placed,
            spreads[2] == 0
            and (abs(places_in(affines[0], affines[2], shapes[0]) - 34.5) < 27).all(),
        )
    config = {
        "cases": cases,
        "output": "out",
        "study": {"skip_failed": True},
        "haralick": {"window": 3},
        "channels": {"pet": {"features": []}},
        "accept": ["region_outside", "channel_incomplete", "odd_spacing"],
        "preprocess": {
            "mask_interpolation": "nearest",
            "resample_mm": random.uniform(0.6, 3, 3).tolist() if seed else None,
        },
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    chasm("run", tmp_path / "config.json", settings=SMALL_MAP, status=1)
    exact = 0
    for name, status in record_of(tmp_path / "out")["cases"].items():
        placed, covered = expected[name]
        if status["status"] == "failed":
            assert any(
                cause in status["error"]
                for cause in ("outside the image", "no voxel", "empty", "one voxel")
            )
            assert not (placed.sum() > 100 and covered)
            continue
        labelled = load_nifti(tmp_path / f"out/cases/{name}/habitats.nii.gz") > 0
        assert np.array_equal(labelled, placed) if covered else not (labelled & ~placed).any()
        exact += covered
    assert exact >= 3


def test_exports_and_dropped_voxels_follow_the_mask(tmp_path):
    voxels = VOXELS.copy()
    voxels[:, :, :10] = -1000
    region = REGION.copy()
    region[0, 18, 22] = 1
    settings = {
        **SMALL_MAP,
        "preprocess": {"resample_mm": [2, 2, 4], "range": [-500, None]},
        "haralick.window": 3,
    }
    output = tmp_path / "out"
    run_image(
        save_nifti(tmp_path / "a.nii", voxels),
        output,
        mask=save_nifti(tmp_path / "m.nii", region),
        settings=settings,
    )
    labels = load_nifti(case_file(output, "habitats.nii.gz"))
    assert np.array_equal(labels > 0, region & (voxels > -500))
    for name in ("habitats", "features"):
        chasm("export", case_file(output, f"{name}.h5"), "--output", tmp_path)
    assert np.array_equal(load_nifti(tmp_path / "habitats.nii.gz"), labels)
    assert np.array_equal(load_nifti(tmp_path / "bmu.nii.gz") >= 0, labels > 0)
    assert np.array_equal(np.isfinite(load_nifti(tmp_path / "contrast.nii.gz")), labels > 0)


def shifted(image):
    image.set_sform(image.affine + np.eye(4, k=3) * 9, code=2)


def sheared(image):
    image.set_sform(image.affine + np.diag([0, 0.5, 0], 1), code=1)


def in_microns(image):
    image.header.set_xyzt_units("micron")


def bare(image):
    image.set_qform(None, 0)
    image.set_sform(None, 0)


def changed(path, change):
    image = nibabel.load(path, mmap=False)
    image = nibabel.Nifti1Image(np.asanyarray(image.dataobj), image.affine, image.header)
    change(image)
    nibabel.save(image, path)
    return path


@pytest.mark.parametrize("change", [shifted, sheared, in_microns, bare])
def test_results_have_the_forms_of_their_input(change, tmp_path):
    path = save_nifti(tmp_path / "a.nii", VOXELS)
    run_image(path, tmp_path / "out", settings=SMALL_MAP)
    run_image(
        changed(path, change), tmp_path / "out", *accepting("nifti_forms"), settings=SMALL_MAP
    )
    chasm("export", case_file(tmp_path / "out", "habitats.h5"), "--output", tmp_path)
    given = nibabel.load(path)
    for own in map(
        nibabel.load, (case_file(tmp_path / "out", "habitats.nii.gz"), tmp_path / "bmu.nii.gz")
    ):
        assert np.array_equal(own.affine, given.affine)
        assert np.array_equal(own.get_qform(), given.get_qform())
        assert own.header.get_xyzt_units()[0] == given.header.get_xyzt_units()[0]
        assert np.asanyarray(own.dataobj).max() > 0


def test_a_warning_that_explains_an_error_is_shown(tmp_path):
    def far(image):
        image.set_sform(image.affine + np.eye(4, k=3) * 900, code=1)

    image = changed(save_nifti(tmp_path / "a.nii", VOXELS), far)
    mask = save_nifti(tmp_path / "m.nii", REGION, np.eye(4) + np.eye(4, k=3) * 300.5)
    message = refusal(image, tmp_path / "out", *accepting("nifti_forms"), mask=mask)
    assert "qform and sform disagree" in message
    assert "wholly outside" in message


@pytest.mark.parametrize(
    ("tags", "spacing"),
    [
        (
            {
                270: "ImageJ=1.53\nimages=6\nslices=6\nunit=\\u00B5m\nspacing=2.5\n",
                282: 4,
                283: 2,
                296: 1,
            },
            [0.00025, 0.0005, 0.0025],
        ),
        (
            {270: '<OME><Pixels PhysicalSizeX="2" PhysicalSizeXUnit="mm" PhysicalSizeY="500"/>'},
            [2, 0.5, 1],
        ),
        ({282: 20, 283: 40, 296: 3}, [0.5, 0.25, 1]),
        ({282: 254, 283: 254, 296: 2}, [0.1, 0.1, 1]),
        ({282: 72, 283: 72, 296: 2}, [1, 1, 1]),
    ],
)
def test_a_tiff_keeps_its_calibration(tags, spacing, tmp_path):
    first, *others = [Image.fromarray(plane.astype(np.uint8)) for plane in VOXELS]
    info = TiffImagePlugin.ImageFileDirectory_v2()
    info.update(tags)
    first.save(tmp_path / "a.tif", save_all=True, append_images=others, tiffinfo=info)
    found = voxels_of(tmp_path / "a.tif", tmp_path / "out", *accepting("no_spacing"))
    assert found.grid["spacing"].tolist() == spacing
    assert ("no_spacing" in found.messages) == (spacing[2] == 1 != spacing[0])


def save_nrrd(path, voxels, *lines):
    header = [
        "NRRD0004",
        "type: short",
        "dimension: 3",
        "sizes: 24 20 6",
        "endian: little",
        "encoding: raw",
        *lines,
    ]
    path.write_bytes("\n".join(header).encode() + b"\n\n" + voxels.astype("<i2").tobytes())
    return path


@pytest.mark.parametrize(
    ("unit", "mm"), [("micron", 1e-3), ("μm", 1e-3), ("µm", 1e-3), ("Meters", 1e3), ("cubit", 1)]
)
def test_nrrd_units(unit, mm, tmp_path):
    path = save_nrrd(
        tmp_path / "a.nrrd",
        VOXELS,
        "space: LPS",
        "space directions: (1,0,0) (0,2,0) (0,0,3)",
        f'space units: "{unit}" "{unit}" "mm"',
    )
    found = voxels_of(path, tmp_path / "out", *accepting("no_spacing"))
    assert np.allclose(found.grid["spacing"], [mm, 2 * mm, 3])
    assert found.messages.count("is unknown") == (unit == "cubit")


def test_a_mask_without_geometry_is_paired_by_index_once_accepted(tmp_path):
    image = save_nifti(tmp_path / "a.nii", VOXELS, np.diag([2.0, 2, 2, 1]) + np.eye(4, k=3) * 90)
    for mask in (
        changed(save_nifti(tmp_path / "m.nii", REGION), bare),
        save_nrrd(tmp_path / "m.nrrd", REGION),
        save_nifti(tmp_path / "unit.nii", REGION, np.eye(4)),
    ):
        found = voxels_of(image, tmp_path / "out", *accepting("paired_by_index"), mask=mask)
        assert np.array_equal(found.region, np.flatnonzero(REGION))
        assert "paired by index" in found.messages
    image = save_nifti(tmp_path / "a.nii", VOXELS, np.eye(4) + np.eye(4, k=3) * 90)
    assert "copy the image's header" in refusal(
        image,
        tmp_path / "out",
        mask=save_nifti(tmp_path / "m.nii", REGION, np.eye(4)),
    )
