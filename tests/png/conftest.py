import pytest

from labelscan import _cpu
from labelscan.formats.png_batches import decode_pngs


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def decode(request):
    """The run decoder with no general reader behind it: a sample for each PNG, or None if declined."""
    if request.param == "cuda":
        from labelscan import _cuda

    decoder = _cuda.PngLane(0).count_pngs if request.param == "cuda" else _cpu.count_pngs

    def decode_all(*contents):
        samples = {}
        start = 0
        while start < len(contents):
            names = list(map(str, range(start, len(contents))))
            census, _, tried = decode_pngs(decoder, names, list(contents[start:]))
            samples.update((int(census.paths[row]), census[row]) for row in range(len(census)))
            start += tried
        return [samples.get(number) for number in range(len(contents))]

    return decode_all
