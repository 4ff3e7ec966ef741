"""Reading napari layers and showing results as layers. Models only: no Qt."""
