"""SimpleITK on the work of benchmarks/corrections.cpp."""

from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK
from jobs import glioma
from measure import Result, timed


def read(data: Path, name: str) -> Any:
    return SimpleITK.ReadImage(str(glioma(data) / f"{name}.nii.gz"), SimpleITK.sitkFloat32)


def n4(data: Path, _kind: str, levels: int) -> Result:
    samples = read(data, "t1")[::8, ::8, ::8]

    def fit() -> None:
        correction = SimpleITK.N4BiasFieldCorrectionImageFilter()
        correction.SetMaximumNumberOfIterations([50] * levels)
        correction.SetBiasFieldFullWidthAtHalfMaximum(0.2)
        correction.Execute(samples, samples > 0)

    return Result(
        timed(fit)[0], True, "the same samples and settings; the tests compare the fields"
    )


def rigid(data: Path, _kind: str, shift_mm: int) -> Result:
    fixed, moving = read(data, "t1c"), read(data, "t2")
    lesion = np.nonzero(SimpleITK.GetArrayFromImage(read(data, "labels")).T)

    def around(image: Any, margin: int) -> Any:
        return image[
            tuple(
                slice(max(int(at.min()) - margin, 0), int(at.max()) + 1 + margin) for at in lesion
            )
        ]

    fixed, moving = around(fixed, 30), around(moving, 70)
    moving.SetOrigin(np.add(moving.GetOrigin(), [shift_mm, 0, 0]))
    voxels = fixed.GetNumberOfPixels()

    def fit() -> Any:
        search = SimpleITK.ImageRegistrationMethod()
        search.SetMetricAsMattesMutualInformation(64)
        search.SetMetricSamplingStrategy(search.RANDOM)
        shares = [min(15000 * shrink**3 / voxels, 1) for shrink in (8, 4, 2)]
        search.SetMetricSamplingPercentagePerLevel([*shares, 100000 / voxels], 1)
        search.SetMetricUseFixedImageGradientFilter(False)
        search.SetMetricUseMovingImageGradientFilter(False)
        search.SetShrinkFactorsPerLevel([8, 4, 2, 1])
        search.SetSmoothingSigmasPerLevel([4, 2, 1, 0])
        search.SetOptimizerAsRegularStepGradientDescent(1, 0.005, 150, 0.7, 1e-10)
        search.SetOptimizerScalesFromPhysicalShift()
        centre = fixed.TransformIndexToPhysicalPoint([length // 2 for length in fixed.GetSize()])
        search.SetInitialTransform(SimpleITK.Euler3DTransform(centre))
        return search.Execute(fixed, moving)

    seconds, found = timed(fit)
    error = abs(found.GetParameters()[3] - shift_mm)
    return Result(seconds, error < 0.5, f"as many points; it finds the shift within {error:.2f} mm")
