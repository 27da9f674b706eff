"""A DICOM RT Structure Set, for planning systems."""

from datetime import datetime
from typing import Any

import highdicom
import numpy as np
import pydicom
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage

from chasm._dicom.contours import outlines_of
from chasm._dicom.overlay import Overlay, completed
from chasm._dicom.source import Dataset, Slice
from chasm._native import version

# What planning systems expect as the class of the study that is referred to.
STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"


def item(**attributes: Any) -> Dataset:
    dataset = pydicom.Dataset()
    dataset.update(attributes)
    return dataset


def reference_to(own: Slice) -> Dataset:
    return item(
        ReferencedSOPClassUID=own.header.SOPClassUID,
        ReferencedSOPInstanceUID=own.header.SOPInstanceUID,
        **({} if own.frame is None else {"ReferencedFrameNumber": own.frame + 1}),
    )


def contours_of(overlay: Overlay, habitat: int) -> list[Dataset]:
    return [
        item(
            ContourImageSequence=[reference_to(own)],
            ContourGeometricType="CLOSED_PLANAR",
            NumberOfContourPoints=len(outline),
            ContourData=[
                f"{value:.4f}" for value in np.ravel(outline @ own.place[:, :2].T + own.place[:, 2])
            ],
        )
        for own, plane in zip(overlay.slices, overlay.planes, strict=True)
        if (mask := plane == habitat).any()
        for outline in outlines_of(mask)
    ]


def dataset_of(overlay: Overlay) -> Dataset:
    source = completed(overlay.slices[0].header)
    dataset = highdicom.SOPClass(
        study_instance_uid=source.StudyInstanceUID,
        series_instance_uid=overlay.uid("series of the rtstruct"),
        series_number=901,
        sop_instance_uid=overlay.uid("rtstruct"),
        sop_class_uid=RTStructureSetStorage,
        instance_number=1,
        modality="RTSTRUCT",
        # By this, chasm knows on reading that no slice was skipped.
        manufacturer="chasm",
        # An explicit length has 16 bits, which a long contour exceeds.
        transfer_syntax_uid=ImplicitVRLittleEndian,
        series_description="Habitats (chasm, research only)",
        software_versions=version,
        specific_character_set="ISO_IR 192",
    )
    dataset.copy_patient_and_study_information(source)
    for name in ("ContentDate", "ContentTime"):
        dataset.pop(name, None)
    frame, now = source.FrameOfReferenceUID, datetime.now()
    series = item(
        SeriesInstanceUID=source.SeriesInstanceUID,
        ContourImageSequence=[reference_to(own) for own in overlay.slices],
    )
    study = item(
        ReferencedSOPClassUID=STUDY_CLASS,
        ReferencedSOPInstanceUID=source.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    dataset.update(
        item(
            OperatorsName="",
            FrameOfReferenceUID=frame,
            PositionReferenceIndicator=source.PositionReferenceIndicator,
            StructureSetLabel="Habitats",
            StructureSetDate=f"{now:%Y%m%d}",
            StructureSetTime=f"{now:%H%M%S}",
            ApprovalStatus="UNAPPROVED",
            ReferencedFrameOfReferenceSequence=[
                item(FrameOfReferenceUID=frame, RTReferencedStudySequence=[study])
            ],
            StructureSetROISequence=[],
            ROIContourSequence=[],
            RTROIObservationsSequence=[],
        )
    )
    for number, (name, color) in enumerate(zip(overlay.labels(), overlay.colors, strict=True), 1):
        contours = contours_of(overlay, number)
        dataset.StructureSetROISequence.append(
            item(
                ROINumber=number,
                ReferencedFrameOfReferenceUID=frame,
                ROIName=name,
                ROIGenerationAlgorithm="AUTOMATIC",
            )
        )
        dataset.ROIContourSequence.append(
            item(
                ReferencedROINumber=number,
                ROIDisplayColor=list(color),
                **({"ContourSequence": contours} if contours else {}),
            )
        )
        dataset.RTROIObservationsSequence.append(
            item(
                ObservationNumber=number,
                ReferencedROINumber=number,
                RTROIInterpretedType="",
                ROIInterpreter="",
            )
        )
    return dataset
