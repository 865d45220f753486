"""A PNG encoder that shares nothing with the decoders, and can use any filter, depth and kind of block."""

import struct
import zlib

import numpy as np

COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # By channels


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def assemble(width, height, depth, colour_type, stream, cuts=(), before=b"", after=b""):
    edges = [0, *sorted(min(cut, len(stream)) for cut in cuts), len(stream)]
    data = b"".join(chunk(b"IDAT", stream[edges[i] : edges[i + 1]]) for i in range(len(edges) - 1))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + before + data + after + chunk(b"IEND", b"")


def packed_rows(pixels, depth):
    if depth >= 8:
        return pixels.astype(f">u{depth // 8}", order="C").reshape(len(pixels), -1).view(np.uint8)
    bits = np.unpackbits(pixels.astype(np.uint8)[..., None], axis=-1)[..., 8 - depth :].reshape(
        len(pixels), -1
    )
    return np.packbits(np.pad(bits, [(0, 0), (0, -bits.shape[1] % 8)], constant_values=1), axis=1)


def filtered(rows, pixel_bytes, filters):
    padded = np.pad(rows.astype(np.int16), [(1, 0), (pixel_bytes, 0)])
    left, up, diagonal = padded[1:, :-pixel_bytes], padded[:-1, pixel_bytes:], padded[:-1, :-pixel_bytes]
    neighbours = np.stack([left, up, diagonal])
    paeth = np.choose(np.abs(left + up - diagonal - neighbours).argmin(axis=0), neighbours)
    kinds = np.resize(filters, len(rows))[:, None]
    predicted = np.choose(kinds, [0, left, up, (left + up) // 2, paeth])
    return np.hstack([kinds, rows - predicted]).astype(np.uint8).tobytes()


def encode(pixels, depth=8, filters=(4,), level=6, strategy=zlib.Z_DEFAULT_STRATEGY, palette=False, **layout):
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    deflater = zlib.compressobj(level, strategy=strategy)
    rows = filtered(packed_rows(pixels, depth), max(1, channels * depth // 8), filters)
    stream = deflater.compress(rows) + deflater.flush()
    if palette:
        layout["before"] = chunk(b"PLTE", bytes(range(6)))
    return assemble(
        pixels.shape[1], len(pixels), depth, 3 if palette else COLOUR_TYPES[channels], stream, **layout
    )


def blobs(colours, height, width, seed=0):
    """A mask of overlapping ellipses, with the curved edges of a real one."""
    random = np.random.default_rng(seed)
    y, x = np.ogrid[:height, :width]
    indices = np.zeros((height, width), int)
    for index in range(1, len(colours)):
        middle, radius = random.random(2) * (height, width), (0.05 + 0.3 * random.random(2)) * (height, width)
        indices[((y - middle[0]) / radius[0]) ** 2 + ((x - middle[1]) / radius[1]) ** 2 < 1] = index
    return np.asarray(colours)[indices]


def expected_counts(pixels, depth=8):
    """The values and counts that the contract asks for."""
    if pixels.ndim == 3:
        flat = pixels.reshape(-1, pixels.shape[2])
        if flat.shape[1] == 2:
            flat = flat[:, [0, 0, 0, 1]]
        if flat.shape[1] == 4 and (flat[:, 3] == flat[0, 3]).all():
            flat = flat[:, :3]
        if flat.shape[1] == 4 or (flat != flat[:, :1]).any():
            colours, counts = np.unique(flat, axis=0, return_counts=True)
            names = ["#" + "".join(f"{one:0{depth // 4}x}" for one in colour) for colour in colours.tolist()]
            return names, counts.tolist()
        pixels = flat[:, 0]
    values, counts = np.unique(pixels, return_counts=True)
    return values.tolist(), counts.tolist()
