"""The many layouts of TIFF, BMP, JPEG and palette pictures."""

import struct

import numpy as np
import pytest
from harness import accepting, refusal, textured, voxels_of
from PIL import Image

GRAY = (textured()[0] % 120).astype(np.uint8)
LABELS = np.zeros(GRAY.shape, np.uint8)
LABELS[3:9, 4:20], LABELS[12:25, 9:30] = 1, 2


def write_tiff(path, planes, tile=None, order="<"):
    """One page, with each of `planes` stored apart, in one strip or in square tiles."""
    _, height, width = planes.shape
    down, across = (tile, tile) if tile else (height, width)
    padded = np.pad(planes, ((0, 0), (0, -height % down), (0, -width % across)))
    blocks = [
        plane[y : y + down, x : x + across].astype(planes.dtype.newbyteorder(order)).tobytes()
        for plane in padded
        for y in range(0, height, down)
        for x in range(0, width, across)
    ]
    offsets = [8 + len(blocks[0]) * index for index in range(len(blocks))]
    tags = {
        256: [width],
        257: [height],
        258: [8 * planes.itemsize],
        262: [1 + (len(planes) > 2)],
        277: [len(planes)],
        284: [2],
        339: [" uif".index(planes.dtype.kind)],
    }
    lengths = [len(block) for block in blocks]
    tags |= (
        {322: [tile], 323: [tile], 324: offsets, 325: lengths}
        if tile
        else {273: offsets, 279: lengths}
    )
    body, entries = b"".join(blocks), b""
    for tag, values in sorted(tags.items()):
        entries += struct.pack(
            f"{order}HHII", tag, 4, len(values), values[0] if len(values) == 1 else 8 + len(body)
        )
        body += struct.pack(f"{order}{len(values)}I", *values)
    mark = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    path.write_bytes(mark + body + struct.pack(f"{order}H", len(tags)) + entries + bytes(4))
    return path


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
@pytest.mark.parametrize(("tile", "order"), [(None, "<"), (16, ">")])
def test_a_tiff_of_any_type_in_strips_or_tiles(dtype, tile, order, tmp_path):
    planes = (GRAY[None].astype(int) - (0 if "u" in dtype else 60)).astype(dtype)
    assert np.array_equal(
        voxels_of(write_tiff(tmp_path / "a.tif", planes, tile, order), tmp_path).values, planes
    )


def test_a_tiff_with_its_colors_apart(tmp_path):
    planes = np.stack([GRAY, GRAY // 2, GRAY // 3])
    found = voxels_of(write_tiff(tmp_path / "a.tif", planes, 16), tmp_path, *accepting("color"))
    assert np.allclose(
        found.values[0], np.tensordot([0.2125, 0.7154, 0.0721], planes, 1), atol=0.5001
    )


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.tif", mode) for mode in ("L", "LA", "P", "RGB", "RGBA", "I", "F")]
    + [("a.png", mode) for mode in ("LA", "RGBA")]
    + [("a.bmp", mode) for mode in ("L", "P", "RGB")],
)
def test_gray_in_any_mode_is_its_twin(name, mode, tmp_path):
    # Pillow 10.2 cannot read back the compressed palette TIFFs that it writes.
    compression = 1 if "tif" not in name else "raw" if mode == "P" else "tiff_lzw"
    Image.fromarray(GRAY).convert(mode).save(tmp_path / name, compression=compression)
    assert np.array_equal(voxels_of(tmp_path / name, tmp_path).values[0], GRAY)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_is_read_as_pillow_reads_it(progressive, tmp_path):
    Image.fromarray(GRAY).save(tmp_path / "a.jpg", progressive=progressive)
    assert np.allclose(
        voxels_of(tmp_path / "a.jpg", tmp_path).values[0], Image.open(tmp_path / "a.jpg"), atol=1
    )


@pytest.mark.parametrize("name", ["mask.tif", "mask.png"])
def test_a_one_bit_mask(name, tmp_path):
    Image.fromarray(GRAY).save(tmp_path / "a.png")
    Image.fromarray(LABELS > 0).save(tmp_path / name)
    assert np.array_equal(
        voxels_of(tmp_path / "a.png", tmp_path, mask=tmp_path / name).region, np.flatnonzero(LABELS)
    )


@pytest.mark.parametrize("name", ["mask.png", "mask.tif", "mask.bmp"])
def test_a_colored_palettes_indices_are_a_masks_labels(name, tmp_path):
    Image.fromarray(GRAY).save(tmp_path / "a.png")
    mask = Image.fromarray(LABELS)
    mask.putpalette([68, 1, 84, 32, 144, 140, 253, 231, 36])
    mask.save(tmp_path / name)
    for label, region in ((["--label", "all"], LABELS), (["--label", 2], LABELS == 2)):
        assert np.array_equal(
            voxels_of(tmp_path / "a.png", tmp_path, *label, mask=tmp_path / name).region,
            np.flatnonzero(region),
        )


def test_a_hyperstack_asks_for_a_volume(tmp_path):
    first, *rest = (Image.fromarray(GRAY + page) for page in range(12))
    description = "ImageJ=1.54\nimages=12\nchannels=2\nslices=3\nframes=2\n"
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest, description=description)
    assert "4 volumes" in refusal(tmp_path / "a.tif", tmp_path)
    assert np.array_equal(
        voxels_of(tmp_path / "a.tif", tmp_path, "--volume", 3).values,
        [GRAY + page for page in (7, 9, 11)],
    )
    first.save(
        tmp_path / "a.tif",
        save_all=True,
        append_images=rest,
        description='<Pixels SizeC="2" SizeZ="6"',
    )
    assert "OME channels" in refusal(tmp_path / "a.tif", tmp_path)


def test_what_is_not_read_is_named(tmp_path):
    assert "16-bit values" in refusal(
        write_tiff(tmp_path / "a.tif", GRAY[None].astype("f2")), tmp_path
    )
    for name, cause in (("a.jpg", "CMYK"), ("a.tif", "other than gray or RGB")):
        Image.fromarray(GRAY).convert("CMYK").save(tmp_path / name)
        assert cause in refusal(tmp_path / name, tmp_path)


@pytest.mark.parametrize("name", ["a.bmp", "a.png", "a.jpg", "a.pgm", "a.tif"])
def test_a_truncated_picture_is_refused(name, tmp_path):
    path = tmp_path / name
    Image.fromarray(GRAY).save(path)
    path.write_bytes(path.read_bytes()[:-100])
    assert name in refusal(path, tmp_path)
