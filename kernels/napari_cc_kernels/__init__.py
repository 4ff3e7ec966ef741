"""Array operations on the CPU and the GPU. Their public names live in `napari_cc`."""
