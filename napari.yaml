name: napari-cc
