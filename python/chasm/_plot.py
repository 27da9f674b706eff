"""The figure of a result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from numpy.typing import NDArray

from chasm._native import core
from chasm.errors import UsageError
from chasm.geometry import Geometry


@dataclass
class Slice:
    channels: list[NDArray[np.float32]]
    labels: NDArray[np.uint8]
    extent: tuple[float, float, float, float]
    title: str


@dataclass
class Picture:
    """The preprocessed channels and the labels, in a box around the region on the working grid."""

    channels: list[NDArray[np.float32]]
    labels: NDArray[np.uint8]
    geometry: Geometry

    def cut(self, image: Geometry, axis: str | None, index: int | None) -> Slice:
        if axis not in (None, "z", "y", "x"):
            raise UsageError(f'axis is {axis!r}; it must be "z", "y" or "x"')
        thickness = np.where(np.equal(image.shape, 1), np.inf, image.spacing) * [1.5, 1, 1]
        across = "zyx".index(axis) if axis else int(thickness.argmax())
        plane = [other for other in range(3) if other != across]
        to_image = (np.linalg.inv(image.affine) @ self.geometry.affine)[2 - across]
        indices = to_image[2 - across] * np.arange(self.labels.shape[across]) + to_image[3]
        if index is None:
            own = int(np.count_nonzero(self.labels, axis=tuple(plane)).argmax())
            index = round(indices[own])
        else:
            own = int(np.abs(indices - index).argmin())
            if abs(indices[own] - index) > max(to_image[2 - across], 1) / 2 + 1e-6:
                raise UsageError(
                    f"slice {index} is far from the region; choose one from "
                    f"{round(indices[0])} to {round(indices[-1])}"
                )
        # As radiologists view it: the patient's left or back to the right, back or feet down.
        axes = np.reshape(self.geometry.direction, (3, 3)).T[::-1] * [1, 1, -1]
        along = np.abs(axes).argmax(axis=1)
        down, right = sorted(plane, key=lambda other: -along[other])
        flips = [
            place for place, other in enumerate((down, right)) if axes[other, along[other]] < 0
        ]

        def view(volume: NDArray[Any]) -> NDArray[Any]:
            return np.flip(volume.transpose(across, down, right)[own], flips)

        size = np.multiply(self.labels.shape, self.geometry.spacing)
        return Slice(
            [view(channel) for channel in self.channels],
            view(self.labels),
            (0, size[right], size[down], 0),
            "habitats" + f", {'zyx'[across]} = {index}" * (image.shape[across] > 1),
        )


def window_for(values: NDArray[np.float32], region: NDArray[np.bool_]) -> tuple[float, float]:
    """The region's values with a margin, so that its texture shows beside air and bone."""
    finite = np.isfinite(values)
    inside = values[finite & region if (finite & region).any() else finite]
    if inside.size == 0:
        return 0, 1
    low, high = np.percentile(inside, [1, 99])
    margin = (high - low) / 2 or 0.5
    return max(low - margin, values[finite].min()), min(high + margin, values[finite].max() + 1e-6)


def add_scale_bar(panel: Axes, width: float) -> None:
    decade = 10 ** np.floor(np.log10(width / 3))
    length = max(step * decade for step in (1, 2, 5) if step * decade <= width / 3 * 1.001)
    bar = AnchoredSizeBar(
        panel.transData,
        length,
        f"{length:g} mm",
        "lower right",
        pad=0.3,
        sep=2,
        color="white",
        size_vertical=width / 120,
        fontproperties=FontProperties(size=8),
    )
    bar.patch.set(facecolor="black", edgecolor="none", alpha=0.5)
    panel.add_artist(bar)


def as_text(words: str) -> str:
    return words.replace("$", r"\$")


def draw(
    picture: Slice, legend: dict[str, Any], captions: list[str], window: Any, opacity: float
) -> Figure:
    names = legend["channels"]
    windows = window if isinstance(window, Mapping) else {names[0]: window}
    for name in windows.keys() - set(names):
        raise UsageError(f"window: there is no channel {name!r}; there are {names}")
    _, width, height, _ = picture.extent
    columns = len(names) + 1 if len(names) < 5 else 4
    rows = len(names) // columns + 1
    figure = pyplot.figure(
        figsize=(2.6 * columns + 1.2, rows * (2.5 * np.clip(height / width, 0.4, 1.6) + 0.9)),
        layout="compressed",
    )
    region = picture.labels > 0
    pixels: dict[str, Any] = {"extent": picture.extent, "interpolation": "nearest"}
    for place, channel in enumerate([*range(len(names)), 0]):
        panel = figure.add_subplot(rows, columns, place + 1, xticks=[], yticks=[])
        values, unit = picture.channels[channel], legend["units"][channel]
        low, high = windows.get(names[channel]) or window_for(values, region)
        shown = panel.imshow(values, "inferno" if unit == "SUV" and channel else "gray", **pixels)
        shown.set_clim(low, high)
        add_scale_bar(panel, width)
        if place < len(names):
            panel.set_title(as_text(names[channel] or "image"), fontsize=10)
            scale = figure.colorbar(
                shown, panel.inset_axes((0, -0.07, 1, 0.04)), orientation="horizontal"
            )
            scale.ax.tick_params(labelsize=8)
            scale.set_label(as_text(unit or "value"), fontsize=8)
            if region.any() and not region.all():
                outline = np.kron(region, np.ones((4, 4)))
                panel.contour(
                    outline,
                    [0.5],
                    colors="#00e5ff",
                    linewidths=0.6,
                    extent=picture.extent,
                    origin="upper",
                )
    entries = dict(enumerate(captions, 1))
    entries |= {
        int(own): core.label_name(own) for own in set(picture.labels[region]) - entries.keys()
    }
    colors = np.zeros((256, 4))
    colors[list(entries)] = [to_rgba(core.label_color(label), opacity) for label in entries]
    panel.imshow(colors[picture.labels], **pixels)
    panel.set_title(picture.title, fontsize=10)
    panel.legend(
        [Patch(color=tuple(colors[label, :3])) for label in entries],
        [as_text(caption) for caption in entries.values()],
        title="habitat: share",
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
        fontsize=8,
        title_fontsize=8,
        ncols=len(entries) // 13 + 1,
        alignment="left",
    )
    return figure
