import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from helpers import MIRROR, gap, load, names, oriented, photo, run, save, write
from PIL import Image, ImageOps

import augcli

pillow_heif.register_heif_opener()


def convert(source, **keys):
    """The path of one source's one output."""
    summary = augcli.run(keys, source, "out", workers=0)
    assert not summary.failures
    return Path("out", *names())


def load_deep(path):
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


@pytest.mark.parametrize(
    ("extension", "written"),
    [
        *((e, e) for e in ("jpg", "JPG", "jpeg", "jfif", "png", "webp", "tif", "bmp")),
        ("gif", "png"),
        ("avif", "png"),
        ("heic", "png"),
    ],
)
def test_each_format_is_read_and_written(extension, written):
    source = save(f"a.{extension}")
    output = convert(source, transforms=[MIRROR])
    assert output.name == f"aug_a_0.{written}"
    error = abs(load(output) - np.asarray(Image.open(source).convert("RGB"), float)[:, ::-1])
    assert error.mean() < 6 if written.lower()[0] in "jw" else error.max() == 0


def test_levels_are_never_stretched():
    dull = photo() // 26 + 20
    assert gap(load(convert(save("a.png", dull), transforms=[MIRROR])), dull[:, ::-1]) == 0


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tiff"])
def test_pixels_come_out_upright(orientation, extension):
    source = save(f"a.{extension}", exif=oriented(orientation))
    assert gap(load(convert(source, format="png")), ImageOps.exif_transpose(Image.open(source))) <= 1


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_16_bit_colour_tiff_comes_out_upright(orientation):
    stored = photo(dtype=np.uint16)
    data = stored.astype("<u2").tobytes()
    tags = {256: 48, 257: 32, 258: 16, 259: 1, 262: 2, 273: 8, 274: orientation, 277: 3, 278: 32, 279: len(data)}
    directory = b"".join(struct.pack("<HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    write("a.tif", b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", 10) + directory + bytes(4))
    assert gap(load_deep(convert("a.tif", format="png")), np.rot90(stored, {1: 0, 3: 2, 6: -1}[orientation])) == 0


@pytest.mark.parametrize("orientation", [1, 6])
def test_held_out_photos_and_originals_lose_their_gps_data(orientation):
    exif = oriented(orientation)
    exif.get_ifd(0x8825)[1] = "NORTH-OF-HERE"
    for split in ("train", "val"):
        save(f"in/{split}/a.jpg", exif=exif, xmp=b"<x>NORTH-OF-HERE</x>", comment="NORTH-OF-HERE")
    run(keep_originals=True)
    for name in names():
        assert b"NORTH" not in Path("out", name).read_bytes()
        assert not Image.open(f"out/{name}").getexif()
        assert Image.open(f"out/{name}").size == ((32, 48) if orientation == 6 else (48, 32))


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "PNG"])
@pytest.mark.parametrize("extension", ["jpg", "webp"])
def test_an_untouched_original_keeps_its_exact_pixels(format, extension):
    source = save(f"a.{extension}", format=format)
    assert gap(load(convert(source, copies=0, keep_originals=True)), load(source)) == 0


@pytest.mark.parametrize("format", ["PNG", "GIF", "WEBP"])
def test_files_are_read_by_content(format):
    source = save("a.jpg", photo(channels=4 if format == "PNG" else 3), format=format)
    assert (
        gap(load(convert(source, format="png")), Image.open(source).convert("RGBA" if format == "PNG" else "RGB")) == 0
    )


def test_a_red_cmyk_jpeg_is_red():
    source = save("a.jpg", Image.new("CMYK", (16, 16), (0, 255, 255, 0)))
    assert gap(load(convert(source))[8, 8], (255, 0, 0)) <= 3


@pytest.mark.parametrize("format", ["png", "tiff"])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_grey_alpha_and_depth_stay_where_the_format_holds_them(format, channels, dtype):
    pixels = photo(channels=channels, dtype=dtype)
    output = convert(save("a.png", pixels), format=format, transforms=[MIRROR])
    assert gap((load if dtype is np.uint8 else load_deep)(output), pixels[:, ::-1]) == 0


def test_grey_with_alpha_stays_so():
    assert gap(load(convert(save("a.png", photo(channels=2)))), photo(channels=2)) == 0


def test_16_bits_are_scaled_for_jpeg():
    ramp = np.tile(np.arange(256, dtype=np.uint16) * 257, (8, 1))
    assert gap(load(convert(save("a.png", ramp), format="jpg", transforms=[MIRROR])), ramp[:, ::-1] / 257) <= 1


@pytest.mark.parametrize("format", ["jpg", "bmp"])
def test_alpha_is_flattened_on_white(format):
    source = save("a.png", np.full((16, 16, 4), (255, 0, 0, 0), np.uint8))
    assert load(convert(source, format=format)).min() == 255


def test_jpeg_is_written_at_the_quality_asked_and_4_2_0():
    ours, theirs = convert(save("a.png"), format="jpg", quality=80), save("b.jpg", quality=80, subsampling="4:2:0")
    assert Image.open(ours).quantization == Image.open(theirs).quantization
    assert Image.open(ours).layer == Image.open(theirs).layer


def test_several_frames_fail_but_a_phone_s_second_picture_does_not():
    for extension in ("gif", "tif", "webp", "png", "mpo"):
        save(f"in/{extension}.{extension}", photo(), save_all=True, append_images=[Image.fromarray(~photo())])
    Path("in/phone.jpg").write_bytes(Path("in/mpo.mpo").read_bytes())
    failures = run(code=1)["failures"]
    assert len(failures) == 4
    assert all("several frames" in failure["reason"] for failure in failures)
    assert names() == ["aug_mpo_0.jpg", "aug_phone_0.jpg"]
    assert abs(load("out/aug_phone_0.jpg") - photo().astype(float)).mean() < 10


def test_damaged_files_are_named_and_the_rest_is_done():
    noisy = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    good, png = save("in/good.jpg", noisy).read_bytes(), save("whole.png", noisy).read_bytes()
    half = len(good) // 2
    write("in/padded.jpg", good[:-2] + bytes(40) + good[-2:])
    damaged = {"cut.jpg": good[:half], "cut.png": png[: len(png) // 2], "empty.jpg": b"", "text.jpg": b"<html>"}
    damaged["zeroed.jpg"] = good[:half] + bytes(2000) + good[half + 2000 :]
    for name, content in damaged.items():
        write(f"in/{name}", content)
    result = run(code=1)
    assert [failure["path"] for failure in result["failures"]] == list(damaged)
    assert all(name in result["said"] for name in damaged)
    assert names() == ["aug_good_0.jpg", "aug_padded_0.jpg"]


def test_a_header_past_the_limit_is_refused_before_decoding():
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(buffer, "JPEG")
    write(
        "in/a.jpg",
        buffer.getvalue().replace(b"\x08\0\x08\0\x08\x03", b"\x08" + struct.pack(">HH", 60000, 60000) + b"\x03"),
    )
    png, header = save("b.png").read_bytes(), b"IHDR" + struct.pack(">II5B", 60000, 60000, 8, 2, 0, 0, 0)
    write("in/b.png", png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    assert ["60,000x60,000, past the limit" in each["reason"] for each in run(code=1)["failures"]] == [True, True]


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_jpeg_decoded_at_a_reduced_size_shows_the_same_picture(orientation):
    large = Image.fromarray(photo(60, 40)).resize((1203, 797), Image.BICUBIC)
    source = save("a.jpg", large, exif=oriented(orientation), quality=98)
    result = Image.open(convert(source, format="png", preprocess=[{"resize": {"longest": 120}}]))
    expected = ImageOps.exif_transpose(Image.open(source)).resize(result.size, Image.BOX)
    assert max(result.size) == 120
    assert abs(np.asarray(result, float) - expected).mean() < 1.5
