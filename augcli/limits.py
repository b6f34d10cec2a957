"""The stated limits. docs/limits.md repeats them for users."""

from augcli.errors import ImageError

MAX_PIXELS = 250_000_000
MAX_SIDE = 32_000  # OpenCV holds coordinates in 16 bits when it resamples.
MAX_BANDS = 512
MAX_VALUES = 4 * MAX_PIXELS
MAX_COPIES = 1_000_000
MAX_TILES = 100_000
MAX_FOLDS = 1_000
MAX_OUTPUTS = 50_000_000
MAX_SPEC_BYTES = 256_000
MAX_SPEC_VALUES = 20_000
MAX_SPEC_DEPTH = 32
MAX_ZCA_VALUES = 64 * 64 * 3
MAX_NAME_BYTES = 255
MAX_CLASSES = 100_000
MAX_FILE_BYTES = 2**31 - 4096  # What one read returns, and more than the largest image that is allowed.
MAX_MEMBERS = 5_000_000
MAX_EXPANSION = 100
"""How many times its own size an archive may expand to, once past a gigabyte."""


def check_size(width: int, height: int, subject: str = "the image is", bands: int = 1) -> None:
    if width * height > MAX_PIXELS or width > MAX_SIDE or height > MAX_SIDE:
        raise ImageError(
            f"{subject} {width:,}x{height:,}, past the limit of {MAX_PIXELS // 10**6} megapixels "
            f"and {MAX_SIDE:,} pixels a side; use a smaller size, or cut it into tiles"
        )
    if bands > MAX_BANDS or width * height * bands > MAX_VALUES:
        raise ImageError(
            f"{subject} {width:,}x{height:,} with {bands:,} bands, past the limit of {MAX_BANDS} bands "
            f"and {MAX_VALUES:,} values; keep fewer bands, or cut it into tiles"
        )
