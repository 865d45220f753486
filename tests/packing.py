"""Archives, shards and tables for tests, written by other code than labelscan's."""

import io
import struct
import tarfile
import zipfile

import google_crc32c
import numpy as np
from PIL import Image
from support import blocks, prepared

import labelscan


def encoded(pixels, format="PNG"):
    data = io.BytesIO()
    Image.fromarray(pixels).save(data, format)
    return data.getvalue()


def mask(values, seed=0):
    return encoded(blocks(values, seed))


def photograph(format="JPEG"):
    return encoded(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), format)


def save_archive(path, members, **options):
    """`members` is a dict, or pairs of name and content."""
    pairs = members.items() if isinstance(members, dict) else members
    if path.endswith(".zip"):
        with zipfile.ZipFile(
            prepared(path), "w", **{"compression": zipfile.ZIP_DEFLATED, **options}
        ) as archive:
            for name, data in pairs:
                archive.writestr(zipfile.ZipInfo(name), data, archive.compression)
        return
    with tarfile.open(prepared(path), "w:" + path.partition(".tar")[2].lstrip("."), **options) as archive:
        for name, data in pairs:
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def _varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number, body):
    return bytes([number << 3 | 2]) + _varint(len(body)) + body


def _feature(values):
    if values and isinstance(values[0], bytes):
        return _field(1, b"".join(_field(1, value) for value in values))
    if values and isinstance(values[0], float):
        return _field(2, _field(1, np.array(values, "<f4").tobytes()))
    return _field(3, _field(1, b"".join(map(_varint, values))))


def example(**features):
    entries = [_field(1, name.encode()) + _field(2, _feature(values)) for name, values in features.items()]
    return _field(1, b"".join(_field(1, entry) for entry in entries))


def checksummed(data):
    crc = google_crc32c.value(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def records(payloads):
    return b"".join(checksummed(struct.pack("<Q", len(one))) + checksummed(one) for one in payloads)


def write(path, content):
    prepared(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def counted(report):
    """By path, each file's counts by value, or its error."""
    return {
        file.path: file.error or dict(zip(file.values, file.counts, strict=True)) for file in report.files
    }


def counts_of(path, **options):
    [counts] = counted(labelscan.scan(path, **options)).values()
    return counts


def message_of(report, code):
    [message] = [finding.message for finding in report.findings if finding.code == code]
    return message
