"""The fixed header of NIfTI-1 and NIfTI-2, in either byte order.

Importing nibabel takes 70 to 85 ms, a third of a small scan, and a rewrite must keep the header's bytes.
"""

import math
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelscan.common import UnreadableError
from labelscan.formats.io.limits import MAX_HEADER_BYTES, check_bytes
from labelscan.formats.io.streams import Readable, read_exactly
from labelscan.formats.volumes.detached import affine_rows
from labelscan.model import Header, Shape, Traits, flags

# Offset and struct format of each field, by the size of the header.
_FIELDS = {
    348: {
        "magic": (344, "4s"),
        "dim": (40, "8h"),
        "intent": (68, "h"),
        "type": (70, "2h"),
        "pixdim": (76, "4f"),
        "offset": (108, "f"),
        "scaling": (112, "2f"),
        "units": (123, "B"),
        "form_codes": (252, "2h"),
        "qform": (256, "6f"),
        "sform": (280, "12f"),
    },
    540: {
        "magic": (4, "4s"),
        "dim": (16, "8q"),
        "intent": (504, "i"),
        "type": (12, "2h"),
        "pixdim": (104, "4d"),
        "offset": (168, "q"),
        "scaling": (176, "2d"),
        "units": (500, "i"),
        "form_codes": (344, "2i"),
        "qform": (352, "6d"),
        "sform": (400, "12d"),
    },
}
STARTS = {struct.pack(order + "i", size): (order, size) for order in "<>" for size in _FIELDS}

_TYPES = {
    2: "u1",
    4: "i2",
    8: "i4",
    16: "f4",
    64: "f8",
    256: "i1",
    512: "u2",
    768: "u4",
    1024: "i8",
    1280: "u8",
}
_COLOUR_CHANNELS = {128: 3, 2304: 4}
_COLOUR_INTENTS = (1007, 2003, 2004)  # Vector, RGB and RGBA
TYPE_CODES = {np.dtype(name): code for code, name in _TYPES.items()}
_SCANNER = 1  # The code of an sform that ITK prefers to a qform
_ITK_MOST_SHEAR = 1.2e-4
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # By unit code: metres, micrometres


@dataclass(frozen=True)
class NiftiHeader:
    order: str
    size: int
    prefix: bytes  # Everything before the voxels, extensions included

    @staticmethod
    def read(stream: Readable) -> "NiftiHeader":
        start = read_exactly(stream, 4, "the header")
        if start not in STARTS:
            raise UnreadableError("not a NIfTI volume")
        order, size = STARTS[start]
        fixed = NiftiHeader(order, size, start + read_exactly(stream, size - 4, "the header"))
        if fixed._field("magic")[0] not in (b"n+1\0", b"n+2\0"):
            raise UnreadableError(
                "not a single-file NIfTI volume: damaged, or one half of a .hdr and .img pair"
            )
        offset = fixed._field("offset")[0] or size + 4
        if not offset >= size:
            raise UnreadableError(f"invalid header: the voxels start at byte {offset:g}")
        check_bytes(offset, "the header", MAX_HEADER_BYTES)
        extensions = read_exactly(stream, int(offset) - size, "the header extensions")
        return NiftiHeader(order, size, fixed.prefix + extensions)

    @property
    def shape(self) -> Shape:
        dimensions, *sides = self._field("dim")
        if not 1 <= dimensions <= 7:
            raise UnreadableError(f"invalid header: {dimensions} dimensions")
        return tuple(sides[:dimensions])

    @property
    def channels(self) -> int:
        return self.shape[-1] if self.has_colour_planes else _COLOUR_CHANNELS.get(self._field("type")[0], 1)

    @property
    def has_colour_planes(self) -> bool:
        """Whether the fifth axis holds each voxel's colours, as ITK writes a vector of bytes."""
        is_declared = (
            self._field("intent")[0] in _COLOUR_INTENTS and _TYPES.get(self._field("type")[0]) == "u1"
        )
        return is_declared and self.shape[4:] in ((3,), (4,))

    @property
    def dtype(self) -> np.dtype[Any]:
        code = self._field("type")[0]
        if code not in _TYPES and code not in _COLOUR_CHANNELS:
            raise UnreadableError(f"NIfTI data type {code} is not an integer, a float or a colour")
        return np.dtype(self.order + _TYPES.get(code, "u1"))

    @property
    def scaling(self) -> tuple[float, float] | None:
        """As nibabel and the standard have it: a slope of 0 or nan means none."""
        slope, intercept = self._field("scaling")
        if not slope or not math.isfinite(slope) or (slope, intercept) == (1, 0) or self.channels > 1:
            return None
        if not math.isfinite(intercept):
            raise UnreadableError(f"invalid header: the slope is {slope:g} and the intercept {intercept}")
        return slope, intercept

    def describe(self) -> Header:
        slope, intercept = self._field("scaling")
        # ITK adds an intercept that comes without a slope; nibabel does not.
        disputed = (slope == 0 or not math.isfinite(slope)) and intercept != 0 and math.isfinite(intercept)
        affine, itk_affine = self._affines()
        traits = Traits(
            format="nifti",
            dtype=self.dtype.name,
            unit="voxel",
            channels=self.channels,
            scaling=self.scaling,
            affine=affine,
            itk_affine=None if itk_affine == affine else itk_affine,
            details=(
                *[("unapplied_intercept", intercept)] * disputed,
                *flags(colour_planes=self.has_colour_planes),
            ),
        )
        return Header(self.shape[:4] if self.has_colour_planes else self.shape, traits)

    def prefix_with(self, **fields: tuple[float, ...]) -> bytes:
        prefix = bytearray(self.prefix)
        for name, values in fields.items():
            offset, layout = _FIELDS[self.size][name]
            struct.pack_into(self.order + layout, prefix, offset, *values)
        return bytes(prefix)

    def _field(self, name: str) -> tuple[Any, ...]:
        offset, layout = _FIELDS[self.size][name]
        return struct.unpack_from(self.order + layout, self.prefix, offset)

    @np.errstate(all="ignore")
    def _affines(self) -> tuple[tuple[float, ...] | None, tuple[float, ...] | None]:
        """As nibabel places the volume, and as SimpleITK 2 was seen to."""
        has_qform, has_sform = (code > 0 for code in self._field("form_codes"))
        b, c, d, *origin = self._field("qform")
        handedness, *spacing = self._field("pixdim")
        steps = np.array([abs(step) or 1 for step in spacing])
        qform = np.column_stack(
            [np.multiply(_rotation(b, c, d), steps) * [1, 1, -1 if handedness < 0 else 1], origin]
        )
        sform = np.reshape(self._field("sform"), (3, 4))
        lengths = np.linalg.norm(sform[:, :3], axis=0)
        axes = sform[:, :3] / lengths
        is_rigid = has_sform and np.abs(axes.T @ axes - np.eye(3)).max() <= _ITK_MOST_SHEAR
        if is_rigid and (not has_qform or self._field("form_codes")[1] == _SCANNER):
            itk = sform if np.allclose(lengths, steps) else np.column_stack([axes * steps, sform[:, 3]])
        else:
            itk = qform if has_qform else np.diag([*steps * [-1, -1, 1], 0])[:3]
        unit = _MILLIMETRES.get(self._field("units")[0] & 7, 1.0)
        own = affine_rows((sform if has_sform else qform) * unit) if has_sform or has_qform else None
        return own, () if has_sform and not (is_rigid or has_qform) else affine_rows(itk * unit)


def _rotation(b: float, c: float, d: float) -> list[list[float]]:
    """Of the unit quaternion whose last three parts these are."""
    square = 1 - b * b - c * c - d * d
    a = math.sqrt(square) if square > 4e-7 else 0.0  # Less is the rounding of a half turn in float32.
    return [
        [a * a + b * b - c * c - d * d, 2 * (b * c - a * d), 2 * (b * d + a * c)],
        [2 * (b * c + a * d), a * a + c * c - b * b - d * d, 2 * (c * d - a * b)],
        [2 * (b * d - a * c), 2 * (c * d + a * b), a * a + d * d - b * b - c * c],
    ]
