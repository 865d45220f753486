"""GIF, BMP, JPEG and WebP."""

import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFile
from raster_support import (
    assert_never_miscounts,
    assert_reads,
    counted,
    cuts,
    error_of,
    label_arrays,
    labels,
    mapped,
    module_of,
    planes_of,
    read,
    rewritten,
)

from labelscan.common.errors import UsageError
from labelscan.storage import Source

MASKS = label_arrays([2], ["u1"], 40)
PALETTE = bytes([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])


def indexed(array):
    image = Image.fromarray(array)
    image.putpalette(PALETTE)
    return image


def save_bmp(shape, depth, pixels, compression=0, palette=PALETTE, masks=b""):
    table = masks + b"".join(palette[at : at + 3][::-1] + b"\0" for at in range(0, len(palette), 3))
    info = struct.pack(
        "<IiiHHII8xI4x", 40, shape[1], shape[0], 1, depth, compression, len(pixels), len(palette) // 3
    )
    start = 54 + len(table)
    Path("a.bmp").write_bytes(
        b"BM" + struct.pack("<I4xI", start + len(pixels), start) + info + table + pixels
    )
    return "a.bmp"


@settings(max_examples=40)
@given(MASKS, st.sampled_from(["a.gif", "a.bmp"]), st.booleans())
def test_indices_equal_numpy(array, path, interlace):
    indexed(array).save(path, optimize=False, interlace=interlace, comment="liver", dpi=(300, 300))
    header = assert_reads(path, array)
    assert (header.shape, header.traits.palette[:12]) == (array.shape, PALETTE)
    assert np.array_equal(planes_of(path), [array])

    with Image.open(rewritten(path)) as new, Image.open(path) as old:
        assert new.info == old.info
        assert np.array_equal(new, mapped(array))
        assert bytes(new.getpalette()[:12]) == PALETTE
        assert len(new.getpalette()) > 3 * int(mapped(array).max())


def test_gif_transparency_follows_its_index():
    array = labels((9, 9))
    indexed(array).save("a.gif", optimize=False, transparency=3)
    assert assert_reads("a.gif", array).traits.transparent
    with Image.open(rewritten("a.gif")) as new:
        assert new.info["transparency"] == 100


def test_gif_frames():
    frames = np.array([np.full((9, 8), 1, "u1"), labels((9, 8), values=(0, 2, 3))])
    first, second = map(indexed, frames)
    first.save("a.gif", save_all=True, append_images=[second], optimize=False, palette=PALETTE)
    assert assert_reads("a.gif", frames).traits.pages == 2
    assert_reads(rewritten("a.gif"), mapped(frames))
    second = first.copy()
    second.putpixel((3, 3), 2)
    first.save("a.gif", save_all=True, append_images=[second])
    assert "animation" in error_of("a.gif")


def test_a_gif_with_too_few_pixels():
    indexed(labels((20, 20))).save("a.gif")
    data = Path("a.gif").read_bytes().replace(struct.pack("<2H", 20, 20), struct.pack("<2H", 20, 40))
    assert "damaged" in error_of("a.gif", data)


def test_bmp_with_a_black_and_white_palette():
    assert_reads(
        save_bmp((1, 4), 8, bytes([0, 1, 1, 1]), palette=bytes([0] * 3 + [255] * 3)), np.array([0, 1, 1, 1])
    )


def test_one_bit_bmp():
    array = labels((7, 35), bool, values=(0, 1))
    Image.fromarray(array).save("a.bmp")
    assert assert_reads("a.bmp", array.astype("u1")).traits.bits == 1
    with Image.open(rewritten("a.bmp", {0: 1, 1: 0})) as new:
        assert np.array_equal(new, ~array)


@pytest.mark.parametrize(
    ("height", "depth", "compression", "pixels"),
    [
        (-2, 4, 0, "01233000 11111000"),
        (2, 8, 1, "0501 0000 0003000102 00 0203 0000 0001"),
        (2, 4, 2, "0511 0000 0004 0123 0130 0000 0001"),
    ],
)
def test_packed_and_run_length_bmp(height, depth, compression, pixels):
    array = np.array([[0, 1, 2, 3, 3], [1] * 5], "u1")
    assert_reads(save_bmp((height, 5), depth, bytes.fromhex(pixels), compression), array)
    assert assert_never_miscounts("a.bmp", array, cuts("a.bmp")) == 40
    with Image.open(rewritten("a.bmp", {1: 15})) as new:
        assert np.array_equal(new, mapped(array, {1: 15}))
        assert new.info["compression"] == compression


def test_sixteen_bit_bmp():
    save_bmp((1, 2), 16, struct.pack("<2H", 0xF800, 0x07E0), 3, b"", struct.pack("<3I", 0xF800, 0x07E0, 0x1F))
    assert counted(read("a.bmp"))[0] == ["#00ff00", "#ff0000"]


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_colour_bmp_becomes_indices(mode):
    array = labels((7, 9), values=(1, 2))
    indexed(array).convert(mode).save("a.bmp")
    assert counted(read("a.bmp"))[0] == ["#008000", "#800000"]
    with Image.open(rewritten("a.bmp", {(128, 0, 0): 1, (0, 128, 0): 2})) as new:
        assert np.array_equal(new, array)


@settings(max_examples=20)
@given(MASKS, st.sampled_from(["a.bmp", "a.webp"]), st.sampled_from(["RGB", "RGBA"]))
def test_equal_channels_equal_numpy(array, path, mode):
    Image.fromarray(array).convert(mode).save(path, lossless=True, xmp=b"liver")
    assert not assert_reads(path, array).traits.lossy
    with Image.open(rewritten(path)) as new, Image.open(path) as old:
        assert new.info == old.info
        assert np.array_equal(new, np.dstack([mapped(array)] * 3))


def test_lossy_and_animated_webp():
    first, second = (Image.fromarray(labels((9, 9), seed=seed) * 80) for seed in (0, 1))
    first.save("a.webp")
    assert read("a.webp").header.traits.lossy
    with pytest.raises(UsageError, match="lossy"):
        rewritten("a.webp")
    first.save("a.webp", save_all=True, append_images=[second])
    assert "animated" in error_of("a.webp")


@settings(max_examples=15)
@given(MASKS, st.sampled_from(["L", "RGB"]), st.booleans())
def test_jpeg_becomes_png(array, mode, progressive):
    Image.fromarray(array).convert(mode).save("a.jpg", progressive=progressive)
    with Image.open("a.jpg") as old, Image.open(rewritten("a.jpg")) as new:
        decoded = np.array(old.getchannel(0))
        assert assert_reads("a.jpg", decoded).traits.lossy
        assert new.format == "PNG" and np.array_equal(new, mapped(decoded))


@pytest.mark.parametrize(
    ("path", "mode"), [("a.jpg", "RGB"), ("a.jpg", "CMYK"), ("a.webp", "RGB"), ("a.tif", "CMYK")]
)
def test_a_photograph_has_its_stored_shape_and_orientation(path, mode):
    exif = Image.Exif()
    exif[274] = 6
    Image.new(mode, (30, 20)).save(path, exif=exif)
    header = module_of(path).read_header(Source(path))
    assert (header.shape, header.traits.orientation, header.traits.channels) == ((20, 30), 6, len(mode))
    assert read(path).header == header


@pytest.mark.parametrize("path", ["a.gif", "a.bmp", "a.jpg", "a.webp"])
def test_a_cut_file_is_unreadable_whatever_pillow_is_set_to(path, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    Image.fromarray(labels((60, 60)) * 80).save(path, lossless=True)
    assert all(error_of(path, data) for data in cuts(path) if len(data) < Path(path).stat().st_size - 2)


def test_a_vast_jpeg_is_refused():
    Image.new("L", (24, 24)).save("a.jpg")
    data = Path("a.jpg").read_bytes().replace(struct.pack(">2H", 24, 24), struct.pack(">2H", 65000, 65000))
    assert "too large" in error_of("a.jpg", data)


def test_a_jpeg_that_ends_in_zeros_is_truncated():
    Image.fromarray(labels((60, 60)) * 80).save("a.jpg")
    assert "truncated" in error_of("a.jpg", Path("a.jpg").read_bytes()[:-500] + bytes(50_000))


def test_a_bmp_keeps_its_fourth_byte():
    grey = labels((5, 7))
    Image.fromarray(np.dstack([grey, grey, grey, grey + 7])).save("a.bmp")
    stored = np.frombuffer(Path(rewritten("a.bmp")).read_bytes()[-4 * grey.size :], "u1")
    assert np.array_equal(stored.reshape(5, 7, 4)[::-1], np.dstack([*[mapped(grey)] * 3, grey + 7]))
