"""chasm's N4 and registration, with ITK's as the oracle."""

import chasm
import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage


def tissue(shape, seed):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return smooth / smooth.std()


@pytest.mark.parametrize(("mm", "levels"), [(3, 2), (8, 3)])
def test_n4_finds_itks_field(mm, levels):
    """The image is small enough for all of its voxels to be samples."""
    shape = (22, 26, 28)
    z, y, x = np.indices(shape) / 28 - 0.5
    noise = np.random.default_rng(0).normal(0, 15, shape)
    values = np.where(tissue(shape, 1) > 0, 1000, 600) * np.exp(0.4 * x - y * z) + noise
    body = x**2 + y**2 < 0.45**2
    values = np.float32(values * body)
    maps = chasm.feature_maps(
        values,
        np.uint8(body),
        spacing=(mm,) * 3,
        features=["intensity"],
        preprocess={"bias_correction": True},
    )
    image = sitk.GetImageFromArray(values)
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations([50] * levels)
    n4.SetBiasFieldFullWidthAtHalfMaximum(0.2)
    n4.Execute(image, image > 0)
    expected = sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(image))[body]
    assert expected.std() > 0.05
    found = np.log(values[body] / maps["intensity"][body])
    np.testing.assert_allclose(found, expected - expected.mean(), atol=1e-3)


def test_registration_ends_where_itks_does():
    fixed = sitk.GetImageFromArray(np.float32(tissue((24, 40, 40), 2)))
    fixed.SetSpacing((1, 1, 2))
    centre = (20, 20, 24)
    moving = sitk.Exp(-0.5 * fixed)
    turn = sitk.Euler3DTransform(centre, 0.04, -0.03, 0.06, (1.5, -2, 1))
    moving.SetOrigin(turn.TransformPoint(moving.GetOrigin()))
    moving.SetDirection(turn.GetMatrix())
    mask = sitk.GetImageFromArray(np.pad(np.ones((8, 14, 14), np.uint8), [(8,), (13,), (13,)]))
    mask.CopyInformation(fixed)
    model = chasm.Habitats(2, features=["intensity"], preprocess={"register": "rigid"})
    model.fit([{"id": "a", "images": {"t1": fixed, "t2": moving}, "mask": mask}])
    found = model.registration_["a"]["t2"]

    search = sitk.ImageRegistrationMethod()
    search.SetMetricAsMattesMutualInformation(64)
    search.SetOptimizerAsRegularStepGradientDescent(1, 0.002, 200, 0.7, 1e-10)
    search.SetOptimizerScalesFromPhysicalShift()
    search.SetInitialTransform(sitk.Euler3DTransform(centre))
    expected = search.Execute(fixed, moving)
    ours = sitk.AffineTransform(found["matrix"], found["offset"])
    for point in (centre, (13, 13, 16), (27, 27, 32)):
        assert ours.TransformPoint(point) == pytest.approx(expected.TransformPoint(point), abs=0.1)
        assert ours.TransformPoint(point) == pytest.approx(turn.TransformPoint(point), abs=0.1)
