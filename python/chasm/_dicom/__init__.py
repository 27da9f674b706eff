"""Writes habitats as DICOM that refers to the series they were found in."""
