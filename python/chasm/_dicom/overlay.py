"""What a SEG and an RTSTRUCT have in common."""

import copy
import hashlib
import re
import uuid
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chasm._dicom.source import Dataset, Slice

# They must be present, and may be empty. Anonymizers often remove them.
OF_THE_STUDY = [
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
    "PositionReferenceIndicator",
]


DATE = r"[12]\d{3}(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])"
FORMS = {
    "PatientBirthDate": DATE,
    "PatientSex": "[MFO]",
    "StudyDate": DATE,
    "StudyTime": r"[012]\d([0-5]\d([0-6]\d(\.\d{1,6})?)?)?",
    "StudyID": ".{1,16}",
    "AccessionNumber": ".{1,16}",
}


@dataclass
class Overlay:
    slices: list[Slice]
    planes: NDArray[np.uint8]
    """The labels of each slice."""
    names: list[str]
    colors: list[tuple[int, ...]]
    """Red, green and blue, to 255."""

    def uid(self, role: str) -> str:
        """The same for the same habitats, so that a PACS keeps one copy."""
        series = self.slices[0].header.SeriesInstanceUID
        content = hashlib.sha256(self.planes.tobytes()).hexdigest()
        name = repr([role, str(series), content, self.names, self.colors])
        return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, name).int}"

    def labels(self) -> list[str]:
        """The names as DICOM takes them: up to 64 bytes, and no backslash."""
        names = (name.replace("\\", "/") for name in self.names)
        return [name.encode()[:64].decode(errors="ignore") for name in names]


def completed(header: Dataset) -> Dataset:
    """A copy with all that is to be taken over, as text that any character set can write."""
    header = copy.deepcopy(header)
    for name in OF_THE_STUDY:
        value = header.get(name)
        setattr(header, name, "" if value is None else str(value))
    # A checker would refuse the file for the source's mistake. Patient and study are known without.
    for name, form in FORMS.items():
        if not re.fullmatch(form, str(header.get(name))):
            setattr(header, name, "")
    return header
