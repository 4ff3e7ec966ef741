"""Read images, and write tables, labels and recipes. Nothing here knows of napari."""
