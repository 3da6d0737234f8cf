"""DICOM files written with pydicom."""

import warnings

import numpy as np
from media import blobs
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

UID_ROOT = "1.2.826.0.1.3680043.777"
SITES = ["St Mary's Hospital", "Mayo Clinic"]


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def dicom(pixels, space="MONOCHROME2", **tags):
    """A data set whose pixel data are the array's bytes, as they are."""
    bits = 8 * pixels.itemsize
    dataset = item(
        SOPClassUID=uid.SecondaryCaptureImageStorage,
        SOPInstanceUID=uid.generate_uid(f"{UID_ROOT}."),
        Rows=pixels.shape[0],
        Columns=pixels.shape[1],
        SamplesPerPixel=3 if pixels.ndim == 3 else 1,
        PhotometricInterpretation=space,
        PlanarConfiguration=0,
        BitsAllocated=bits,
        BitsStored=bits,
        HighBit=tags.get("BitsStored", bits) - 1,
        PixelRepresentation=int(pixels.dtype.kind == "i"),
        PixelData=pixels.tobytes(),
    )
    # Some tests write malformed values on purpose.
    with warnings.catch_warnings(action="ignore"):
        dataset.update(tags)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def write(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def hospital(folder, n=120, suffix=".dcm", tags=lambda row: {}):
    """Write `blobs` in a folder for each class, two to a patient, and return a table of `image` and `y`.

    Every identifier holds SECRET, UID_ROOT, or a date that ends in 0317. `tags` overrides a row's tags.
    """
    table = blobs(n)
    names = [f"{['clear', 'ill'][y]}/SECRETFILE{row}{suffix}" for row, y in enumerate(table["y"])]
    for row, (name, pixels) in enumerate(zip(names, table["image"], strict=True)):
        patient = row // 2
        usual = {
            "BitsStored": 12,
            "WindowCenter": 2040,
            "WindowWidth": 4080,
            "PatientID": f"SECRETID{patient}",
            "IssuerOfPatientID": "SECRETISSUER",
            "PatientName": f"SECRETNAME^{patient}",
            "AccessionNumber": f"SECRET{row}",
            "StudyInstanceUID": f"{UID_ROOT}.{row}",
            "PatientBirthDate": f"{1940 + patient % 50}0317",
            "StudyDate": "20190317",
            "PatientSex": "FM"[patient % 2],
            "InstitutionName": SITES[patient // 2 % 2],
            "Manufacturer": ["SIEMENS", "GE MEDICAL SYSTEMS"][patient // 4 % 2],
            "ManufacturerModelName": ["Ysio Max", "Discovery XR656"][patient // 4 % 2],
        }
        write(dicom(pixels.astype(np.uint16) * 16, **usual | tags(row)), folder / name)
    return table.assign(image=[f"{folder.name}/{name}" for name in names])
