"""Any bands, signed integers and floats, in TIFF and .npy."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import MIRROR, apply, cli, gap, load, names, photo, run, save, spec_file, write
from scipy import ndimage

KINDS = pytest.mark.parametrize(
    ("bands", "dtype", "low", "high"), [(13, np.uint16, 0, 10000), (2, np.float32, -1, 1), (1, np.int16, -3000, 3000)]
)


def field(bands, dtype, low, high):
    smooth = np.dstack([photo(64, 48, seed=band, channels=1, dtype=np.uint16) for band in range(bands)]) / 65535
    pixels = (low + smooth * (high - low)).astype(dtype)
    if dtype == np.float32:
        pixels[20:23, 30:32] = np.nan
    return pixels.squeeze()


def save_tiff(path, pixels, planar=False, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if pixels.ndim == 3:
        options["planarconfig"] = "separate" if planar else "contig"
    tifffile.imwrite(path, np.moveaxis(pixels, 2, 0) if planar else pixels, photometric="minisblack", **options)


@KINDS
@pytest.mark.parametrize("form", [{}, {"tile": (16, 16), "compression": "zlib"}, {"byteorder": ">"}])
def test_a_flip_is_exact(bands, dtype, low, high, form):
    pixels = field(bands, dtype, low, high)
    save_tiff("in/a.tif", pixels, **form)
    run(transforms=[MIRROR])
    np.testing.assert_array_equal(tifffile.imread("out/aug_a_0.tif"), pixels[:, ::-1], strict=True)


def test_bands_that_come_first_stay_first():
    pixels = field(13, np.uint16, 0, 10000)
    save_tiff("in/a.tif", pixels, planar=True)
    np.save("in/b.npy", np.moveaxis(pixels, 2, 0))
    run(transforms=[MIRROR], exclude=["*.npy"])
    run(transforms=[MIRROR], out="arrays", exclude=["*.tif"])
    for result in (tifffile.imread("out/aug_a_0.tif"), np.load("arrays/aug_b_0.npy")):
        np.testing.assert_array_equal(result, np.moveaxis(pixels[:, ::-1], 2, 0), strict=True)


@KINDS
def test_a_rotation_is_as_scipy_gives(bands, dtype, low, high):
    pixels = field(bands, dtype, low, high)
    save_tiff("in/a.tif", pixels)
    run(transforms=[{"rotate": {"degrees": 20}}], fill="reflect")
    result = tifffile.imread("out/aug_a_0.tif")
    expected = ndimage.rotate(pixels.astype(float), 20, reshape=False, order=1, mode="reflect")
    assert (result.dtype, result.shape) == (pixels.dtype, pixels.shape)
    assert np.nanmax(np.abs(result - expected)) < 0.005 * (high - low)
    gaps, expected_gaps = np.isnan(result.astype(float)), np.isnan(expected)
    assert gaps.any() == expected_gaps.any() and not (gaps & ~ndimage.binary_dilation(expected_gaps)).any()


def test_a_blur_spreads_nan_no_further_than_it_reaches():
    pixels = field(2, np.float32, -1, 1)[..., 0]
    gaps = np.isnan(apply(pixels, {"blur": {"sigma": 1}}, levels=[-1, 1]))
    assert gaps[20:23, 30:32].all() and not gaps[:14].any() and not gaps[:, 38:].any()


def test_brightness_works_between_the_levels():
    pixels = field(13, np.int16, -1000, 3000)
    result = apply(pixels, {"brightness": {"factor": 1.5}}, levels=[-1000, 3000])
    assert result.dtype == np.int16 and gap(result, ((pixels + 1000) * 1.5 - 1000).clip(-1000, 3000)) <= 1


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"transforms": ["hue"], "levels": [0, 1]}, "hue needs red, green and blue"),
        ({"transforms": ["noise"]}, "levels: [-1, 1]"),
        ({"format": "png"}, "can't hold the 2 bands"),
    ],
)
def test_what_does_not_fit_is_refused_before_anything_is_written(keys, cause):
    save_tiff("in/a.tif", field(2, np.float32, -1, 1))
    assert cause in run(code=2, **keys) and not Path("out").exists()


def test_12_bits_become_8_only_with_levels():
    pixels = photo(channels=1, dtype=np.uint16) // 16
    save("in/a.png", pixels)
    assert "levels: [0, 4095]" in run(code=2, format="bmp")
    assert "levels: [0, 4095]" in cli("init", "--for", "in").stdout
    run(format="bmp", levels=[0, 4095])
    assert gap(load("out/aug_a_0.bmp"), pixels / 4095 * 255) < 0.6
    cli("preview", spec_file(levels=[0, 4095]), "in", "-o", "sheet.png")
    assert load("sheet.png").std() > 25


def test_gaps_do_not_sway_the_mean_that_contrast_keeps():
    pixels = field(2, np.float32, 0, 1)[..., 0]
    pixels[:, :32] = np.nan
    assert abs(np.nanmean(apply(pixels, {"contrast": {"factor": 0.5}}, levels=[0, 1]) - pixels)) < 0.005


@pytest.mark.parametrize(("dtype", "no_data"), [(np.int16, -9999), (np.uint16, 0)])
def test_georeferencing_is_left_out_and_no_data_stays(dtype, no_data):
    pixels = field(1, dtype, 100, 3000)
    pixels[:, :20] = no_data
    tags = [(33550, "d", 3, (10, 10, 0), True), (42113, "s", 0, str(no_data), True)]
    save_tiff("in/a.tif", pixels, extratags=tags)
    assert "georeferencing" in " ".join(run(transforms=["rotate"])["notes"])
    with tifffile.TiffFile("out/aug_a_0.tif") as file:
        result = file.asarray()
        assert 33550 not in file.pages.first.tags and file.pages.first.nodata == no_data
    assert (result == no_data).any() and (result[result != no_data] >= 100).all()


@pytest.mark.parametrize(("name", "way"), [("a.dcm", "pydicom"), ("a.nii.gz", "nibabel"), ("a.mp4", "ffmpeg")])
def test_a_foreign_file_is_called_what_it_is(name, way):
    write(f"in/{name}", bytes(400))
    assert way in run(code=2)


def test_tifffile_is_imported_only_for_tiffs():
    save("in/a.png")
    program = "import augcli, sys; augcli.run({}, 'in', 'out', workers=0); sys.exit('tifffile' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0 and names() == ["aug_a_0.png"]
