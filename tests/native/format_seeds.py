"""Starting inputs for fuzz_formats.py. Each is kept without its compression or checksums, so that a
mutation reaches the parser behind them."""

import gzip
import io
import struct
import tarfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import nibabel
import nrrd
import numpy as np
import tifffile
from packing import encoded, example, records, save_archive
from PIL import Image
from png_writer import chunk

MASK = np.arange(30, dtype=np.uint8).reshape(5, 6) // 8
COLOURS = np.dstack([MASK, MASK * 9, MASK * 50])
VOLUME = np.stack([MASK, MASK]).astype(np.int16)
PNG = encoded(MASK)


class Seed(NamedTuple):
    name: str
    content: bytes
    pack: Callable[[bytes], bytes] = bytes  # From the content to the file
    key: str | None = None


def written(name, write):
    write(name)
    return Seed(name, Path(name).read_bytes())


def png_chunks(data):
    at = 8
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        yield kind, data[at + 8 : at + 8 + size]
        at += size + 12


def png_with(code):
    return lambda data: (
        data[:8]
        + b"".join(chunk(kind, code(body) if kind == b"IDAT" else body) for kind, body in png_chunks(data))
    )


def mended_tar(data):
    blocks = [bytearray(data[at : at + 512]) for at in range(0, len(data), 512)]
    for block in blocks:
        if block[257:262] == b"ustar":
            block[148:156] = b" " * 8
            block[148:155] = b"%06o\0" % sum(block)
    return b"".join(blocks)


def zipped(member):
    def pack(data):
        save_archive("packed.zip", {member: data})
        return Path("packed.zip").read_bytes()

    return pack


def pictures():
    grey, colour = Image.fromarray(MASK), Image.fromarray(COLOURS)
    exif = Image.Exif()
    exif[274] = 6
    for image in (grey, grey.convert("1"), colour.quantize(4), colour, colour.convert("RGBA")):
        png = written("a.png", lambda name, image=image: image.save(name, exif=exif))
        yield png
        yield Seed("a.png", png_with(zlib.decompress)(png.content), png_with(zlib.compress))
        yield written("a.bmp", image.save)
    runs = b"\3\1\0\3\1\2\3\0\0\0\0\2\1\0\2\5\0\1"
    yield Seed("a.bmp", struct.pack("<2s8xIIiiHHI28x", b"BM", 62, 40, 6, 2, 1, 8, 1) + runs)
    yield written("a.gif", lambda name: grey.save(name, transparency=1))
    yield written("a.gif", lambda name: grey.save(name, save_all=True, append_images=[grey.rotate(180)]))
    yield written("a.jpg", lambda name: grey.save(name, exif=exif, optimize=True))
    yield written("a.webp", lambda name: colour.save(name, lossless=True, exif=exif))
    yield written("a.webp", colour.save)


def tiffs():
    for pixels, options in [
        (MASK, {"rowsperstrip": 2, "extratags": [(42113, "s", 0, "3", True)]}),
        (MASK, {"compression": "lzw", "predictor": True, "bigtiff": True}),
        (MASK, {"compression": "jpeg"}),
        (MASK, {"compression": "packbits", "colormap": np.zeros((3, 256), np.uint16)}),
        (MASK > 1, {"byteorder": ">"}),
        (MASK.astype(np.float32), {"compression": "zstd", "predictor": True, "tile": (16, 16)}),
        (np.moveaxis(COLOURS, -1, 0), {"compression": "zlib", "photometric": "rgb", "planarconfig": 2}),
        (VOLUME, {"imagej": True, "truncate": True}),
        (VOLUME, {"truncate": True}),
        (VOLUME, {"ome": True, "metadata": {"UUID": "0"}}),
    ]:
        tifffile.imwrite("a.tif", pixels, **options)
        yield Seed("a.tif", Path("a.tif").read_bytes())


def volumes():
    for kind in (nibabel.Nifti1Image, nibabel.Nifti2Image):
        image = kind(VOLUME, np.eye(4))
        yield Seed("a.nii", image.to_bytes())
        image.set_qform(image.affine, 1)
        image.set_sform(None, 0)
        yield Seed("a.nii.gz", image.to_bytes(), gzip.compress)
    yield Seed("a.nii.gz", gzip.compress(image.to_bytes(), mtime=0))
    space = b"space: RAS\nspace directions: (1,0,0) (0,1,0) (0,0,1)\nspace origin: (0,0,0)\nbyte skip: 0\n"
    for encoding in ("raw", "ascii", "bzip2"):
        file = io.BytesIO()
        nrrd.write(file, VOLUME, {"encoding": encoding})
        yield Seed("a.nrrd", b"NRRD0005\n" + space + file.getvalue()[file.getvalue().index(b"type:") :])
    start = b"NDims = 3\nDimSize = 6 5 2\nElementType = MET_SHORT\nTransformMatrix = 1 0 0 0 1 0 0 0 1\n"
    end = b"ElementNumberOfChannels = 1\nElementDataFile = LOCAL\n"
    yield Seed("a.mha", start + b"HeaderSize = -1\n" + end + VOLUME.tobytes())
    yield Seed("a.mha", start + b"CompressedData = True\n" + end + zlib.compress(VOLUME))


def arrays():
    npy = written("a.npy", lambda name: np.save(name, VOLUME))
    yield npy
    yield Seed("a.npz", npy.content, zipped("mask.npy"))
    yield written("a.npz", lambda name: np.savez_compressed(name, image=COLOURS, mask=MASK))
    rows = written("a.npy", lambda name: np.save(name, np.eye(3, dtype=np.float32)))
    yield rows._replace(name="a-rxx.labels")


def packed():
    masks = {f"{'long/' * 25 * number}{number}.png": PNG for number in range(2)}
    yield written("a.zip", lambda name: save_archive(name, masks))
    for members, format in [
        (masks, tarfile.GNU_FORMAT),
        (masks, tarfile.PAX_FORMAT),
        ({"0.cls": b"1", "0.jpg": b"", "1.cls": b"2"}, tarfile.USTAR_FORMAT),
    ]:
        save_archive("a.tar", members, format=format)
        tar = Path("a.tar").read_bytes().rstrip(b"\0") + bytes(1535)
        yield Seed("a.tar", tar, mended_tar)
    yield Seed("a.tar.gz", gzip.compress(tar, mtime=0))
    payload = example(label=[1, 300], weight=[0.5], mask=[PNG])
    yield Seed("a.tfrecord", records([payload] * 2))
    for key in ("label", "mask"):
        yield Seed("a.tfrecord", payload, lambda data: records([payload, data]), key)


def texts():
    yield Seed("a.csv", b'Title\nimage,label\n"a,b",1\nb,2.0\nc,\n')
    yield Seed("a.csv", b"\xef\xbb\xbfsep=;\r\nimage;Label\r\na;1,0\r\n;\r\nb;cat\r\n")
    yield Seed("list.txt", b"path label\na.jpg 1\nb c.jpg 2\n")
    yield Seed("yolo.txt", b"0 0.5 0.5 0.1 0.1\n12 0.5 0.5 0.1 0.1\n")
    yield Seed(
        "a.json",
        b'{"a":[1],"annotations":[{"category_id":1},{"segments_info":[{"category_id":2}]}],'
        b'"categories":[{"id":1,"name":"cat"}]}',
    )
    yield Seed(
        "b.json",
        b'{"images":[{"id":1,"width":2,"height":7}],"annotations":[{"id":1,"image_id":1,"category_id":1,'
        b'"bbox":[0,0,1,1],"segmentation":{"size":[7,2],"counts":"77"}},{"segmentation":[[1,1,2,2,1,2]]}]}',
    )
    yield Seed(
        "c.json", b'{"shapes":[{"label":"a","points":[[1,1],[2,2],[1,2]]}],"imageWidth":4,"imageHeight":4}'
    )
    yield Seed("dataset.json", b'{"labels":[["a.png",1],["b.png",null]]}')
    yield Seed("a.jsonl", b'{"label":1,"a":{"b":[1]}}\n{"label":[2,3]}\n')
    yield Seed("runs.csv", b"ClassId,EncodedPixels,width,height\n1,1 2 5 1,3,3\n2,,3,3\n")
    yield Seed(
        "a.xml", b"<annotation><object><name>a</name><bndbox><xmin>1</xmin></bndbox></object></annotation>"
    )


def make_seeds():
    """Writes scratch files into the current folder."""
    return [*pictures(), *tiffs(), *volumes(), *arrays(), *packed(), *texts()]
