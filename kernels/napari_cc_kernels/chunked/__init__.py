"""The operations on Dask and Zarr arrays, as graphs that run the same kernels on each chunk."""
