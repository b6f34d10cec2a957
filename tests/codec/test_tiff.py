"""TIFFs of every arrangement, written by tifffile from known pixels."""

import io
from itertools import product

import cv2
import numpy as np
import pytest
import tifffile
from helpers import MIRROR, ROOT, cli, gap, names, photo, run, save, write
from PIL import Image, ImageOps

from augcli import codec
from augcli.errors import ImageError

DEPTHS = pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
PLANES = pytest.mark.parametrize("planar", [False, True])


def speckles(bands, dtype):
    return np.random.default_rng(bands).integers(0, np.iinfo(dtype).max + 1, (21, 37, bands), dtype)


def tiff(pixels, planar=False, **options):
    bands, buffer = pixels.shape[2], io.BytesIO()
    usual = {"photometric": "rgb" if bands > 2 else "minisblack", "rowsperstrip": 8}
    if bands > 1:
        usual["planarconfig"] = "separate" if planar else "contig"
    if bands in (2, 4):
        usual["extrasamples"] = ["unassalpha"]
    tifffile.imwrite(buffer, (np.moveaxis(pixels, 2, 0) if planar else pixels).squeeze(), **usual | options)
    return buffer.getvalue()


def decoded(data):
    result = codec.decode(data)
    assert (result.orientation, result.size) == (1, result.pixels.shape[1::-1])
    return np.atleast_3d(result.pixels)


@DEPTHS
@PLANES
@pytest.mark.parametrize("bands", [1, 2, 3, 4])
def test_every_arrangement_is_read_exactly(bands, planar, dtype):
    pixels = speckles(bands, dtype)
    for tile, compression, order, big in product([None, (16, 16)], [None, "lzw", "zlib", "packbits"], "<>", [0, 1]):
        options = {"tile": tile, "compression": compression, "byteorder": order, "bigtiff": big}
        result = decoded(tiff(pixels, planar, predictor=compression == "lzw", **options))
        assert (result.dtype, gap(result, pixels)) == (dtype, 0), options


@DEPTHS
@PLANES
@pytest.mark.parametrize("bands", [1, 2, 3, 4])
def test_every_orientation_comes_out_upright(bands, planar, dtype):
    pixels = speckles(bands, dtype)
    for orientation in range(1, 9):
        places = Image.fromarray(np.arange(21 * 37, dtype=np.int32).reshape(21, 37))
        places.getexif()[0x112] = orientation
        expected = pixels.reshape(-1, bands)[np.asarray(ImageOps.exif_transpose(places))]
        assert gap(decoded(tiff(pixels, planar, extratags=[(0x112, "H", 1, orientation)])), expected) == 0


@DEPTHS
@PLANES
@pytest.mark.parametrize("bands", [2, 4])
def test_premultiplied_alpha_is_made_straight(bands, planar, dtype):
    white, straight = np.iinfo(dtype).max, speckles(bands, dtype)
    straight[..., -1] |= white // 2 + 1
    straight[0, 0] = 0
    stored = straight.copy()
    stored[..., :-1] = np.rint(straight[..., :-1] * (straight[..., -1:] / white))
    assert gap(decoded(tiff(stored, planar, extrasamples=["assocalpha"])), straight) <= 1


@DEPTHS
@pytest.mark.parametrize(("bands", "order"), list(product([1, 2], "<>")))
def test_white_may_be_zero(bands, order, dtype):
    pixels = speckles(bands, dtype)
    expected = np.dstack([~pixels[..., :1], pixels[..., 1:]])
    assert gap(decoded(tiff(pixels, photometric="miniswhite", byteorder=order)), expected) == 0


@PLANES
@pytest.mark.parametrize("tile", [None, (16, 16)])
@pytest.mark.parametrize(
    ("photometric", "red"),
    [
        ("separated", np.array([0, 255, 255, 0], np.uint8)),
        ("separated", np.array([0, 65535, 65535, 0], np.uint16)),
        ("ycbcr", np.array([76, 85, 255], np.uint8)),
    ],
)
def test_red_is_red_in_other_colour_spaces(photometric, red, tile, planar):
    data = tiff(np.tile(red, (21, 37, 1)), planar, photometric=photometric, extrasamples=None, tile=tile)
    assert gap(decoded(data), np.full((21, 37, 3), (255, 0, 0))) <= 1


def test_a_mask_in_planes_is_read_exactly():
    pixels = speckles(3, np.uint16)
    assert gap(codec.decode_mask(tiff(pixels, planar=True)).pixels, pixels) == 0


@DEPTHS
@PLANES
@pytest.mark.parametrize(
    ("photometric", "bands", "extra"),
    [
        ("minisblack", 2, [0]),
        ("rgb", 4, [0]),
        ("minisblack", 3, [0, 0]),
        ("rgb", 5, [2, 0]),
        ("minisblack", 13, [0] * 12),
    ],
)
def test_every_band_is_kept(photometric, bands, extra, planar, dtype):
    for compression in (None, "lzw"):
        data = tiff(
            speckles(bands, dtype), planar, photometric=photometric, extrasamples=extra, compression=compression
        )
        result = codec.decode(data)
        assert result.raster.is_bands and gap(result.pixels, speckles(bands, dtype)) == 0


def test_a_damaged_file_is_named_once_and_the_rest_is_done():
    write("in/good.tif", tiff(speckles(3, np.uint16), planar=True))
    write("in/cut.tif", b"II*\0\xff\xff\0\0")
    write("in/many.tif", tiff(speckles(13, np.uint16), photometric="minisblack"))
    cv2.imwrite("in/unmarked.tif", speckles(4, np.uint8))
    result = run(code=1, transforms=[MIRROR])
    assert [failure["path"] for failure in result["failures"]] == ["cut.tif"]
    assert "tifffile" not in result["said"] and "samples per pixel" not in result["said"]
    assert gap(tifffile.imread("out/aug_good_0.tif"), speckles(3, np.uint16)[:, ::-1]) == 0


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.uint32, np.float16, np.float32])
@pytest.mark.parametrize("bands", [1, 3])
def test_signed_and_wide_values_are_kept(bands, dtype):
    pixels = speckles(bands, np.uint8).astype(dtype)
    result = codec.decode(tiff(pixels)).pixels
    assert result.dtype == dtype and gap(result, pixels.squeeze()) == 0


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("tile", [None, (16, 16)])
def test_missing_pixels_are_not_made_up(compression, tile):
    whole = tiff(speckles(3, np.uint16), planar=True, compression=compression, tile=tile)
    holed = io.BytesIO(whole)
    with tifffile.TiffFile(holed) as file:
        lengths = file.pages.first.tags[325 if tile else 279]
        lengths.overwrite((*lengths.value[:-1], 0))
    for data in (whole[:-20], whole[: len(whole) // 2], holed.getvalue()):
        with pytest.raises(ImageError, match="damaged"):
            codec.decode(data)


@DEPTHS
@pytest.mark.parametrize("bands", [2, 4])
def test_written_alpha_is_marked_and_can_be_read_again(bands, dtype):
    pixels = speckles(bands, dtype)
    data = codec.encode(pixels, "tiff", 95)
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        assert file.pages.first.extrasamples == (2,)
        assert gap(file.asarray()[..., [0, -1]], pixels[..., [0, -1]]) == 0
        assert gap(decoded(data), file.asarray()) == 0


def test_the_starter_spec_keeps_12_bit_values():
    save("in/a.tif", photo(channels=1, dtype=np.uint16) // 16)
    cli("run", ROOT / "sample_configs/basic.yaml", "in", "out")
    assert names() == [f"aug_a_{copy}.tif" for copy in range(5)]
    assert all(len(np.unique(tifffile.imread(f"out/{name}"))) > 256 for name in names())
