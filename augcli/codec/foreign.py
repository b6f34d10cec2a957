"""Files that hold pictures in a form which augcli does not read, and the way to convert each."""

import re

_KINDS = {
    r"dcm|dicom|ima": ("a DICOM file", "save each slice as a 16-bit TIFF or an .npy, as with pydicom's pixel_array"),
    r"nii|nii\.gz|nrrd|mha|mhd": (
        "a medical volume, such as NIfTI",
        "save each slice as a TIFF or an .npy, as with nibabel or SimpleITK",
    ),
    r"mp4|m4v|mov|avi|mkv|webm|mpe?g|wmv": ("a video", "save its frames with: ffmpeg -i FILE frames/%06d.png"),
    r"cr2|cr3|nef|arw|dng|raf|orf": ("a camera's raw file", "develop it as a 16-bit TIFF, as with: dcraw -4 -T FILE"),
    r"jp2|j2k|img|hdf|nc": ("a raster that GDAL reads", "convert it with: gdal_translate FILE out.tif"),
    r"exr|hdr|pfm": ("a picture of floats", "save it as a TIFF or an .npy, as with OpenCV's imread and imwrite"),
}
# What starts such a file, or follows so many bytes, whatever its name is.
_SIGNATURES = {"dcm": (128, b"DICM"), "nii": (344, b"n+1\0"), "avi": (8, b"AVI "), "mp4": (4, b"ftypisom")}


def foreign_by_name(path: str) -> str:
    """What it is and how to convert it; empty for any other file."""
    for extensions, (kind, way) in _KINDS.items():
        if re.search(rf"\.({extensions})$", path, re.IGNORECASE):
            return f"{kind}, which augcli does not read; {way}"
    return ""


def foreign_by_content(data: bytes) -> str:
    found = (extension for extension, (at, mark) in _SIGNATURES.items() if data.startswith(mark, at))
    return foreign_by_name("." + next(found, ""))
