"""Where a result's voxels lie."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from chasm.errors import UsageError

Kind = Literal["SimpleITK", "nibabel"]
LPS_TO_RAS = np.array([-1.0, -1.0, 1.0, 1.0])[:, None]


@dataclass(frozen=True)
class Geometry:
    """A grid of voxels in the patient.

    Attributes
    ----------
    shape, spacing
        In the order of arrays, z, y, x. The spacing is in mm.
    origin, direction
        As SimpleITK has them: the first voxel's center in LPS, and the rows of a matrix whose
        columns are the x, y and z axes.
    """

    shape: tuple[int, ...]
    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    direction: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)

    @property
    def affine(self) -> NDArray[np.float64]:
        """From the indices x, y, z to RAS, as nibabel has it."""
        matrix = np.eye(4)
        matrix[:3, :3] = np.reshape(self.direction, (3, 3)) * self.spacing[::-1]
        matrix[:3, 3] = self.origin
        matrix *= LPS_TO_RAS
        return matrix

    def image(self, values: NDArray[Any], kind: Kind = "SimpleITK") -> Any:
        """Return a z, y, x array of this shape as an image of that library."""
        if values.shape != self.shape and (1, *values.shape) != self.shape:
            raise UsageError(f"the array's shape is {values.shape}, but the grid's is {self.shape}")
        if kind == "nibabel":
            import nibabel

            volume = values.reshape(self.shape).T.copy(order="F")
            nifti = nibabel.Nifti1Image(volume, self.affine, dtype=values.dtype)
            nifti.set_qform(self.affine, code="scanner")
            nifti.header.set_xyzt_units("mm")
            return nifti
        if kind != "SimpleITK":
            raise UsageError(f'kind is {kind!r}; it must be "SimpleITK" or "nibabel"')
        import SimpleITK

        axes = values.ndim
        image = SimpleITK.GetImageFromArray(values, isVector=False)
        image.SetSpacing(self.spacing[::-1][:axes])
        image.SetOrigin(self.origin[:axes])
        image.SetDirection(np.reshape(self.direction, (3, 3))[:axes, :axes].ravel().tolist())
        return image
