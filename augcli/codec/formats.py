"""Which file names are images, and what they are written as."""

_WRITABLE = {
    "jpg": "jpg", "jpeg": "jpg", "jpe": "jpg", "jfif": "jpg", "png": "png", "webp": "webp",
    "tif": "tiff", "tiff": "tiff", "bmp": "bmp", "npy": "npy",
}  # fmt: skip
READABLE = frozenset({*_WRITABLE, "gif", "avif", "heic", "heif", "mpo", "pgm", "ppm"})


def extension_of(path: str) -> str:
    _, dot, extension = path.rpartition(".")
    return extension if dot and "/" not in extension else ""


def is_image_name(path: str) -> bool:
    return extension_of(path).lower() in READABLE


def output_format(source: str, wanted: str | None) -> tuple[str, str]:
    """The format to write a source in, and the extension to give it."""
    if wanted:
        name = _WRITABLE.get(wanted, wanted)
        return name, name
    extension = extension_of(source)
    if extension.lower() in _WRITABLE:
        return _WRITABLE[extension.lower()], extension
    return ("jpg", "jpg") if extension.lower() == "mpo" else ("png", "png")
