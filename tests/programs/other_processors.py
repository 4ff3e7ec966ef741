"""Run the kernels as compiled for a generic processor, then compile their LLVM code for others."""

import gc

import numpy as np
from llvmlite import binding
from numba.core.dispatcher import Dispatcher
from scipy import ndimage

import napari_cc as cc
from napari_cc_kernels._cpu import atomics

TARGETS = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "arm64-apple-macosx11.0"]
atomics._IS_X86 = False  # as on Arm
grey = np.random.default_rng(0).integers(0, 3, (70, 150), np.uint8)
mask, box = grey == 2, np.ones((3, 3))

assert (cc.label(mask) == ndimage.label(mask, box)[0]).all()
assert (cc.label(grey) == cc.label(grey[None].repeat(2, 0))[1]).all()
assert (cc.dilate(mask, box) == ndimage.binary_dilation(mask, box)).all()
assert (cc.erode(grey, box) == ndimage.minimum_filter(grey, 3)).all()
assert (cc.integral_image(grey) == grey.cumsum(0).cumsum(1)).all()
assert np.allclose(cc.box_mean(grey, 5), ndimage.uniform_filter(grey, 5, float))
assert (cc.crop(grey, [[0, 0, 8, 8]], size=8)[0] == grey[:8, :8]).all()

binding.initialize_all_targets()
binding.initialize_all_asmprinters()
compiled = [
    result.library.get_llvm_str()
    for each in gc.get_objects()
    if isinstance(each, Dispatcher) and each.__module__.startswith("napari_cc_kernels")
    for result in each.overloads.values()
]
assert len(compiled) >= 9
for triple in TARGETS:
    machine = binding.Target.from_triple(triple).create_target_machine(opt=1)
    for text in compiled:
        assert "llvm.x86" not in text
        module = binding.parse_assembly(text)
        module.triple, module.data_layout = triple, str(machine.target_data)
        assert machine.emit_object(module)
print("compiled for all")
