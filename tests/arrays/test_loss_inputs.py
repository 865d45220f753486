import numpy as np
import pytest

import labelscan
from labelscan import LabelError

LOGITS = np.zeros((2, 3, 4, 5), np.float32)
TARGET = np.arange(40).reshape(2, 4, 5) % 3
MASK = (TARGET == 1).astype(np.float32)
WITH_LOGITS = {"loss": "binary_cross_entropy_with_logits"}

VALID = {
    "classes first": (LOGITS, TARGET, {}),
    "classes last": (np.moveaxis(LOGITS, 1, -1), TARGET.astype(np.int32), {}),
    "classification": (np.zeros((4, 3), np.float32), np.array([0, 1, 2, -100]), {"ignore": -100}),
    "one sample": (np.zeros(3, np.float32), np.array(2), {"loss": "nll_loss"}),
    "soft": (LOGITS, LOGITS + 1 / 3, {}),
    "binary": (MASK - 5, MASK, WITH_LOGITS),
    "probabilities": (MASK / 2, MASK, {"loss": "binary_cross_entropy"}),
}
INVALID = {
    r"13 of 40 target values are outside 0 to 2: 3 .* \(0, 0, 2\), in batch index 0": (
        LOGITS,
        TARGET + 1,
        {},
    ),
    "outside 0 to 2: 3 ": (np.moveaxis(LOGITS, 1, -1), TARGET + 1, {}),
    ": -100 ": (LOGITS, TARGET * 0 - 100, {}),
    "all 40 target values are ignored": (LOGITS, TARGET * 0 + 255, {"ignore": 255}),
    "look swapped": (TARGET, LOGITS, {}),
    "integer predictions": (TARGET, TARGET, {}),
    "must be integers": (LOGITS, MASK, {}),
    "divided by 255": (LOGITS, (TARGET / 255).astype(np.float32), {}),
    r"argmax\(3\)": (LOGITS, np.eye(3, dtype=int)[TARGET], {}),
    "one channel": (LOGITS[:, :1], MASK[:, None], {}),
    r"outside \[0, 1\]: 255.0": (MASK, MASK * 255, WITH_LOGITS),
    "same shape": (MASK[:, None], MASK, WITH_LOGITS),
    "input probabilities are outside": (MASK - 5, MASK, {"loss": "binary_cross_entropy"}),
}


@pytest.fixture(params=["numpy", "paddle", "jax.numpy"])
def convert(request):
    library = pytest.importorskip(request.param)
    return library.to_tensor if request.param == "paddle" else library.asarray


@pytest.mark.parametrize("name", VALID)
def test_valid_inputs_pass(convert, name):
    logits, target, options = VALID[name]
    assert labelscan.check_loss_inputs(convert(logits), convert(target), **options) is None


@pytest.mark.parametrize("message", INVALID)
def test_broken_contracts_are_explained(convert, message):
    logits, target, options = INVALID[message]
    with pytest.raises(LabelError, match=message):
        labelscan.check_loss_inputs(convert(logits), convert(target), **options)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "bool", "float16", "bfloat16"])
def test_each_library_gets_its_own_type_back(convert, dtype):
    if dtype == "bfloat16" and convert is np.asarray:
        pytest.importorskip("ml_dtypes")
    labels = convert(MASK).astype(dtype)[:, ::2]
    result = labelscan.remap(labels, {0: 1, 1: 0})
    assert (type(result), result.dtype) == (type(labels), labels.dtype)
    assert np.asarray(result.astype("float32")).tolist() == (1 - MASK[:, ::2]).tolist()
    assert labelscan.count(labels)[1].tolist() == np.bincount(MASK[:, ::2].astype(int).ravel()).tolist()


def test_an_extra_axis_is_named():
    with pytest.raises(LabelError, match=r"target.squeeze\(1\)"):
        labelscan.check_loss_inputs(LOGITS, TARGET[:, None])


def test_paddle_may_keep_the_class_axis_and_need_gradients():
    paddle = pytest.importorskip("paddle")
    logits = paddle.to_tensor(LOGITS, stop_gradient=False)
    target = paddle.to_tensor(TARGET[:, None])
    assert float(paddle.nn.functional.cross_entropy(logits, target, axis=1)) == pytest.approx(np.log(3))
    labelscan.check_loss_inputs(logits, target)
    with pytest.raises(LabelError, match="outside 0 to 2"):
        labelscan.check_loss_inputs(logits, target + 1)


def test_torch_must_have_the_classes_on_axis_1():
    torch = pytest.importorskip("torch")
    with pytest.raises(LabelError, match="movedim"):
        labelscan.check_loss_inputs(torch.zeros(2, 4, 5, 3, requires_grad=True), torch.tensor(TARGET))


def test_an_unknown_loss_is_refused():
    with pytest.raises(labelscan.UsageError, match="nll_loss"):
        labelscan.check_loss_inputs(LOGITS, TARGET, loss="dice")


@pytest.mark.parametrize(
    ("target", "shape", "loss", "advice"),
    [
        ([0.0, 1.0], (2, 3), "cross_entropy", r'target\.astype\("int64"\)'),
        ([0.0, 255.0], (2,), "binary_cross_entropy_with_logits", r'\(target == 255\)\.astype\("float32"\)'),
        ([0, 1, 2, 3], (4, 3), "cross_entropy", "Give the model 4 outputs"),
        ([0, 1, 2, 255], (4, 3), "cross_entropy", "Have the loss ignore 255, or mask it out$"),
    ],
)
def test_advice_outside_torch_is_in_the_callers_words(target, shape, loss, advice):
    with pytest.raises(LabelError, match=advice):
        labelscan.check_loss_inputs(np.zeros(shape), np.array(target), loss=loss)
