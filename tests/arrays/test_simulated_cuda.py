"""Devices, streams and failures, which the simulated runtime can show."""

import ctypes
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import labelscan
from labelscan.arrays import device

OPERATIONS = [
    labelscan.count,
    lambda labels: labelscan.check(labels, 9),
    lambda labels: labelscan.remap(labels, {}),
]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_work_goes_to_the_arrays_device_and_the_current_stream(simulated, operation):
    labels = simulated.array(np.arange(9))
    operation(labels)
    assert simulated.module.take_launches() == [(1, 77)]
    assert labels.streams == [77]
    assert simulated.module.current_device() == 0


@pytest.mark.parametrize("faults", [(True, False), (False, True)], ids=["misses elements", "out of memory"])
def test_the_host_answers_where_the_kernel_cannot_with_one_warning(simulated, monkeypatch, faults):
    monkeypatch.setattr(device, "_warned_of", set())
    array = np.arange(10_000).reshape(100, 100) % 5000
    labels = simulated.array(array)
    simulated.module.set_faults(*faults)

    with pytest.warns(RuntimeWarning, match="cannot run on GPU 1 .*(met|out of memory)") as caught:
        values, counts = labelscan.count(labels)
        with pytest.raises(labelscan.LabelError, match=r"2 of 10,000 .* is 4999 at position \(49, 99\)"):
            labelscan.check(labels, 4999)
        remapped = labelscan.remap(labels, {value: value + 1 for value in range(5000)})

    assert len(caught) == 1
    assert (values.tolist(), set(counts.tolist())) == (list(range(5000)), {2})
    assert np.array_equal(remapped.get(), array + 1)
    assert simulated.module.current_device() == 0


@pytest.mark.filterwarnings("error")
def test_a_soft_mask_takes_two_bounded_passes_and_then_the_host(simulated):
    array = np.linspace(0, 1, 300_000, dtype=np.float32)
    values, counts = labelscan.count(simulated.array(array))
    assert np.array_equal(values, array) and (counts == 1).all()
    assert len(simulated.module.take_launches()) == 2


def test_other_libraries_are_asked_to_wait_on_the_default_stream(simulated, monkeypatch):
    monkeypatch.delitem(sys.modules, "cupy")
    labels = simulated.array(np.arange(3))
    assert labelscan.count(labels)[1].tolist() == [1, 1, 1]
    assert (labels.streams, simulated.module.take_launches()) == ([1], [(1, 1)])
    with pytest.raises(TypeError, match="PyTorch tensors and CuPy arrays"):
        labelscan.remap(labels, {})


@pytest.mark.parametrize("dtype", ["u2", "f4", "i8"])
def test_a_negative_stride_as_cupy_exports_it(simulated, monkeypatch, dtype):
    array = np.array([[0, 1, 7], [0, 0, 1]], dtype)[::-1]

    def export(self, *, stream, max_version):
        capsule = array.__dlpack__()
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )(capsule, b"dltensor")
        strides = ctypes.POINTER(ctypes.c_int64).from_address(pointer + 32)
        strides[0] = array.strides[0] % 2**64 // array.itemsize
        return capsule

    monkeypatch.setattr(simulated.array, "__dlpack__", export)
    with pytest.raises(labelscan.LabelError, match=r"The first is 7.* at position \(1, 2\)"):
        labelscan.check(simulated.array(array), 2)


def test_a_torch_tensor_uses_its_devices_current_stream(simulated, monkeypatch):
    torch = pytest.importorskip("torch")

    class OnSecondGpu(torch.Tensor):
        is_cuda, device = True, torch.device("cuda", 1)

    labels = torch.tensor([[0, 255], [255, -1]], dtype=torch.bfloat16).as_subclass(OnSecondGpu)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda on: SimpleNamespace(cuda_stream=500 + on.index))
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(torch, "empty", lambda shape, dtype, device: torch.zeros_like(labels))

    assert [column.tolist() for column in labelscan.count(labels)] == [[-1, 0, 255], [1, 1, 2]]
    assert labelscan.remap(labels, {255: 1}).tolist() == [[0, 1], [1, -1]]
    labelscan.check(labels, 1, ignore=[255, -1])
    assert simulated.module.take_launches() == [(1, 501)] * 3
