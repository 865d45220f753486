"""The guard's cost in a training step, and count, check and remap on tensors against torch's own operators.

python bench/tensors.py [MASK.png ...]

The masks must have one size. Without them it draws some. The GPU rows need a CUDA device.
"""

import statistics
import sys
import time
from contextlib import nullcontext

import numpy as np
import torch
from harness import print_table
from PIL import Image, ImageDraw
from torch import nn
from torch.nn import functional

import labelscan

CLASSES, VOID = 19, 255


class UNet(nn.Module):
    def __init__(self, widths=(16, 32, 64)):
        super().__init__()
        self.down = nn.ModuleList(map(_block, (3, *widths), widths))
        self.up = nn.ModuleList(_block(a + b, a) for a, b in zip(widths[-2::-1], widths[:0:-1], strict=True))
        self.head = nn.Conv2d(widths[0], CLASSES, 1)

    def forward(self, features):
        skips = []
        for block in self.down:
            features = block(functional.max_pool2d(features, 2) if skips else features)
            skips.append(features)
        for block, skip in zip(self.up, skips[-2::-1], strict=True):
            features = block(torch.cat([skip, functional.interpolate(features, scale_factor=2)], 1))
        return self.head(features)


def _block(inputs, outputs):
    layers = [
        (nn.Conv2d(n, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()) for n in (inputs, outputs)
    ]
    return nn.Sequential(*layers[0], *layers[1])


def drawn_mask(seed):
    """Overlapping shapes, at the size of a Cityscapes mask."""
    random = np.random.default_rng(seed)
    image = Image.new("L", (2048, 1024), VOID)
    for _ in range(80):
        x, y, radius = random.integers((0, 0, 10), (2048, 1024, 250)).tolist()
        ImageDraw.Draw(image).regular_polygon((x, y, radius), 5, x, fill=int(random.integers(CLASSES)))
    return np.array(image)


def race(ours, theirs, device, rounds):
    """The median seconds of each, and the median of their ratio. They take turns, also at going first."""

    def seconds(work):
        start = time.perf_counter()
        work()
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    pairs = []
    for number in range(rounds + 1):
        order = (-1) ** number
        pairs.append([seconds(work) for work in (ours, theirs)[::order]][::order])
    return map(statistics.median, zip(*[(a, b, a / b) for a, b in pairs[1:]], strict=True))


def guard_row(mask, device, batch, side):
    steps, rounds = (10, 20) if device == "cuda" else (1, 100)
    target = functional.interpolate(mask[None, None].byte(), (side, side))[:, 0].repeat(batch, 1, 1).long()
    target = target.masked_fill(target >= CLASSES, VOID).to(device)
    images = torch.randn(batch, 3, side, side, device=device)
    model = UNet().to(device)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)

    def loss():
        return functional.cross_entropy(model(images), target, ignore_index=VOID)

    def train(context):
        for _ in range(steps):  # Back to back, so that the guard's waits cost what they would in training.
            with context():
                optimizer.zero_grad()
                loss().backward()
                optimizer.step()

    assert torch.allclose(labelscan.torch.guard()(loss)(), loss())
    ours, plain, ratio = race(
        lambda: train(labelscan.torch.guard), lambda: train(nullcontext), device, rounds
    )
    weights = sum(parameter.numel() for parameter in model.parameters())
    name = f"guarded step, U-Net of {weights:,} weights, {batch} x {side} x {side}"
    scale = 1e3 / steps
    return name, device, f"{ours * scale:.2f}", "unguarded", f"{plain * scale:.2f}", f"{ratio - 1:+.1%}"


def operator_rows(labels):
    device = labels.device.type
    values, counts = torch.unique(labels, return_counts=True)
    assert [one.tolist() for one in labelscan.count(labels)] == [values.tolist(), counts.tolist()]
    classes = int(values[values != VOID].max()) + 1
    table = torch.arange(max(classes, VOID + 1), device=device).to(labels.dtype)
    table[VOID] = 0
    assert torch.equal(labelscan.remap(labels, {VOID: 0}), table[labels.long()])
    contests = {
        ("count", "torch.unique"): (
            lambda: labelscan.count(labels),
            lambda: torch.unique(labels, return_counts=True),
        ),
        ("check", "torch.aminmax, read back"): (
            lambda: labelscan.check(labels, classes, ignore=VOID),
            lambda: [int(bound) for bound in torch.aminmax(labels)],
        ),
        ("remap", "table[labels]"): (
            lambda: labelscan.remap(labels, {VOID: 0}),
            lambda: table[labels.long()],
        ),
    }
    rounds = 50 if device == "cuda" else 3
    for (name, peer), works in contests.items():
        ours, theirs, ratio = race(*works, device, rounds)
        task = f"{name}, {' x '.join(map(str, labels.shape))} {str(labels.dtype).removeprefix('torch.')}"
        yield task, device, f"{ours * 1e3:.3f}", peer, f"{theirs * 1e3:.3f}", f"{1 / ratio:.1f}x"


def main(paths):
    arrays = [np.array(Image.open(path)) for path in paths] or [drawn_mask(seed) for seed in range(8)]
    masks = torch.from_numpy(np.stack(arrays))
    rows = []
    for device in ["cpu", "cuda"][: 1 + torch.cuda.is_available()]:
        sizes = [(8, 512), (8, 128)] if device == "cuda" else [(2, 256), (2, 128), (2, 64)]
        rows += [guard_row(masks[0], device, batch, side) for batch, side in sizes]
        for dtype in (torch.uint8, torch.int64):
            rows += operator_rows(masks.to(device, dtype))
    print_table(["task", "device", "labelscan, ms", "peer", "peer, ms", "result"], rows)
    print(f"\nGPU: {torch.cuda.get_device_name() if torch.cuda.is_available() else 'none'}")


if __name__ == "__main__":
    main(sys.argv[1:])
