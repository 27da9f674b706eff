"""Writes small DICOM files."""

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, generate_uid

PRIVATE = {
    "PatientName": "Secret^Name",
    "PatientID": "SECRET-ID",
    "StudyDate": "19870605",
    "SeriesDescription": "Secret",
}
AXIAL = [1, 0, 0, 0, 1, 0]


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def save(path, sop_class, syntax=ExplicitVRLittleEndian, **attributes):
    dataset = item(
        SOPClassUID=f"1.2.840.10008.{sop_class}",
        SOPInstanceUID=generate_uid(),
        **PRIVATE,
        **attributes,
    )
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.is_little_endian, dataset.is_implicit_VR = True, syntax.is_implicit_VR
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, write_like_original=False)
    return path


def pixel_module(plane, bits):
    return {
        "Rows": plane.shape[-2],
        "Columns": plane.shape[-1],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": bits,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(bits == 16),
    }


def save_slice(path, plane, position, **attributes):
    """Columns are 1 mm apart, and rows 2 mm."""
    usual = {
        "Modality": "CT",
        "SeriesInstanceUID": "1.2.3",
        "ImagePositionPatient": [round(float(part), 6) for part in position],
        "ImageOrientationPatient": AXIAL,
        "PixelSpacing": [2, 1],
    }
    return save(
        path,
        "5.1.4.1.1.2",
        **{
            **usual,
            **pixel_module(plane, 16),
            "PixelData": plane.astype("<i2").tobytes(),
            **attributes,
        },
    )


def save_series(folder, voxels, **attributes):
    """Slices 3 mm apart, under names whose order is not theirs."""
    for z, plane in enumerate(voxels):
        save_slice(folder / f"part{z % 2}" / f"IM{7 * z % 10}", plane, (0, 0, 3 * z), **attributes)
    return folder


def box(left, top, right, bottom, z):
    return [(left, top, z), (right, top, z), (right, bottom, z), (left, bottom, z)]


def save_rtstruct(path, structures, **attributes):
    """Takes each structure's number, name and contours. Contours are listed in reverse order."""

    def contours(polygons):
        return [
            item(ContourGeometricType="CLOSED_PLANAR", ContourData=np.ravel(polygon).tolist())
            for polygon in polygons
        ]

    return save(
        path,
        "5.1.4.1.1.481.3",
        Modality="RTSTRUCT",
        StructureSetROISequence=[
            item(ROINumber=number, ROIName=name) for number, name, _ in structures
        ],
        ROIContourSequence=[
            item(ReferencedROINumber=number, ContourSequence=contours(polygons))
            for number, _, polygons in structures[::-1]
            if polygons
        ],
        **attributes,
    )


def save_frames(path, sop_class, voxels, groups=None, **attributes):
    """A multi-frame file with the pixels of save_slice(). `groups` has each frame's own."""
    if groups:
        attributes["PerFrameFunctionalGroupsSequence"] = [item(**own) for own in groups]
    usual = {
        "SeriesInstanceUID": "1.2.3",
        "NumberOfFrames": len(voxels),
        "PixelSpacing": [2, 1],
        "ImageOrientationPatient": AXIAL,
        "PixelData": voxels.astype("<i2").tobytes(),
    }
    return save(path, sop_class, **{**usual, **pixel_module(voxels, 16), **attributes})


def at_slice(z):
    return {"PlanePositionSequence": [item(ImagePositionPatient=[0, 0, 3 * z])]}


def edit(path, change):
    dataset = dcmread(path)
    change(dataset)
    dataset.save_as(path)
    return path


def save_seg(path, segments, fractional=False):
    """Takes each segment's name and volume on the grid of save_series(). Omits empty frames."""
    frames = [
        (number, z, plane)
        for number, volume in enumerate(segments.values(), 1)
        for z, plane in enumerate(volume)
        if plane.any()
    ]
    pixels = np.array([plane for _, _, plane in frames], np.uint8)
    data = pixels.tobytes() if fractional else np.packbits(pixels, bitorder="little").tobytes()
    return save(
        path,
        "5.1.4.1.1.66.4",
        Modality="SEG",
        SegmentationType="FRACTIONAL" if fractional else "BINARY",
        MaximumFractionalValue=200,
        NumberOfFrames=len(frames),
        SegmentSequence=[
            item(SegmentNumber=number, SegmentLabel=name) for number, name in enumerate(segments, 1)
        ],
        SharedFunctionalGroupsSequence=[
            item(
                PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
                PixelMeasuresSequence=[item(PixelSpacing=[2, 1])],
            )
        ],
        PerFrameFunctionalGroupsSequence=[
            item(
                PlanePositionSequence=[item(ImagePositionPatient=[0, 0, 3 * z])],
                SegmentIdentificationSequence=[item(ReferencedSegmentNumber=number)],
            )
            for number, z, _ in frames
        ],
        PixelData=data + bytes(len(data) % 2),
        **pixel_module(pixels, 8 if fractional else 1),
    )
