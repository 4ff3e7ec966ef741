"""Crop and resize many boxes, beside OpenCV and torchvision."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import napari_cc as cc

from .cases import Cases, library
from .harness import Case, Peer, Row
from .inputs import Array, Images

#: The dtype, the channels, the longest side of a box, and the side of the crops.
Kind = tuple[str, int, int, int]


def _boxes(count: int, side: int, longest: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    starts = rng.integers(0, side - longest, (count, 2))
    return np.hstack([starts, starts + rng.integers(longest // 4, longest, (count, 2))])


def _on_cpu(images: Images, kind: Kind) -> Case:
    dtype, channels, longest, size = kind
    image = images.grey((4096, 4096, channels)[: 2 + (channels > 1)], dtype)
    boxes, resize = _boxes(1000, 4096, longest), library("cv2").resize

    def with_opencv() -> np.ndarray:
        crops = np.empty((len(boxes), size, size, *image.shape[2:]), dtype)
        for crop, (top, left, bottom, right) in zip(crops, boxes.tolist(), strict=True):
            resize(image[top:bottom, left:right], (size, size), crop)
        return crops

    ours = partial(cc.crop, image, boxes, size=size, axes=(0, 1), device="cpu")
    return Case(image, ours, {"OpenCV": Peer(with_opencv, partial(np.allclose, atol=1))})


def _on_gpu(images: Images, kind: Kind) -> Case:
    dtype, channels, longest, size = kind
    torch, cupy = library("torch"), library("cupy")
    image, boxes = images.grey((channels, 8192, 8192), dtype), _boxes(10_000, 8192, longest)
    regions = torch.tensor(np.insert(boxes[:, [1, 0, 3, 2]], 0, 0, axis=1), dtype=torch.float32)
    arguments = (torch.from_dlpack(image)[None], regions.cuda(), size)
    align = partial(
        library("torchvision.ops").roi_align, *arguments, sampling_ratio=1, aligned=True
    )

    def agrees(ours: Array, theirs: Array) -> bool:
        """At a crop's rim, roi_align reads past the box. Its coordinates are float32."""
        inner = np.s_[..., size // 8 : -size // 8, size // 8 : -size // 8]
        return bool(abs(ours[inner] - cupy.from_dlpack(theirs)[inner]).max() < 0.005 * image.max())

    ours = partial(cc.crop, image, boxes, size=size, axes=(1, 2))
    return Case(image, ours, {"torchvision": Peer(align, agrees)})


def _cases(case: Callable[[Images, Kind], Case], *kinds: Kind) -> Cases:
    def cases(images: Images) -> Iterator[tuple[str, Callable[[], Case]]]:
        for kind in kinds:
            yield "{} × {}, up to {} → {}²".format(*kind), partial(case, images, kind)

    return cases


_SIZES = [(40, 32), (200, 64), (120, 224)]
_PIXELS = [("u1", 1), ("u1", 3), ("u2", 1), ("f4", 1)]
_CPU_KINDS = [(*pixel, *sizes) for pixel in _PIXELS for sizes in _SIZES]
_GPU_KINDS = [("f4", channels, *sizes) for channels in (1, 3) for sizes in _SIZES]

ROWS = [
    Row("crop and resize 1,000 boxes", "cpu", 2, _cases(_on_cpu, *_CPU_KINDS)),
    Row("crop and resize 10,000 boxes", "cuda", 2, _cases(_on_gpu, *_GPU_KINDS)),
]
