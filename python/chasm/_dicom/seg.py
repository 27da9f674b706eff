"""A binary DICOM SEG, which viewers read most widely."""

import highdicom
import numpy as np
from pydicom.sr.codedict import codes

from chasm._dicom.overlay import Overlay, completed
from chasm._dicom.source import Dataset
from chasm._native import version


def dataset_of(overlay: Overlay) -> Dataset:
    algorithm = highdicom.AlgorithmIdentificationSequence(
        "chasm", codes.DCM.ArtificialIntelligence, version
    )
    segments = [
        highdicom.seg.SegmentDescription(
            number,
            label,
            segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
            segmented_property_type=codes.SCT.Lesion,
            algorithm_type="AUTOMATIC",
            algorithm_identification=algorithm,
            display_color=highdicom.color.CIELabColor.from_rgb(*color),
        )
        for number, (label, color) in enumerate(
            zip(overlay.labels(), overlay.colors, strict=True), 1
        )
    ]
    first, planes, positions = overlay.slices[0], overlay.planes, None
    headers = list({id(own.header): own.header for own in overlay.slices}.values())
    if first.frame is not None:
        if len(headers) == 1 and len(planes) == int(first.header.NumberOfFrames):
            planes = planes[np.argsort([own.frame or 0 for own in overlay.slices])]
        else:
            # Frames of several volumes or files are referred to by their place alone.
            headers = headers[:1]
            positions = [
                highdicom.PlanePositionSequence("PATIENT", own.place[:, 2].tolist())
                for own in overlay.slices
            ]
    sources = [completed(header) for header in headers]
    for source in sources:
        if first.frame is None and not source.get("SliceThickness"):
            steps = np.diff([own.place[:, 2] for own in overlay.slices], axis=0)
            source.SliceThickness = f"{np.linalg.norm(steps[0]) if len(steps) else 1:.6g}"
    return highdicom.seg.Segmentation(
        sources,
        planes,
        "BINARY",
        segments,
        series_instance_uid=overlay.uid("series of the seg"),
        series_number=900,
        sop_instance_uid=overlay.uid("seg"),
        instance_number=1,
        manufacturer="chasm",
        manufacturer_model_name="chasm",
        software_versions=version,
        device_serial_number="0",
        content_label="HABITATS",
        content_description="Tumor habitats, for research only",
        series_description="Habitats (chasm, research only)",
        plane_positions=positions,
        specific_character_set="ISO_IR 192",
    )
