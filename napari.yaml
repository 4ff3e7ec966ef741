name: napari-cc
display_name: napari-cc
visibility: public
categories: [Segmentation, Measurement, Image Processing]
contributions:
  commands:
    - id: napari-cc.analyze_objects
      title: Analyze Objects
      python_name: napari_cc.widgets.analyze.panel:AnalyzePanel
    - id: napari-cc.morphology
      title: Morphology
      python_name: napari_cc.widgets.morphology.panel:MorphologyPanel
    - id: napari-cc.crop
      title: Crop
      python_name: napari_cc.widgets.crop:CropPanel
    - id: napari-cc.integral_image
      title: Integral Image
      python_name: napari_cc.widgets.integral:IntegralPanel
    - id: napari-cc.masks
      title: Masks
      python_name: napari_cc.widgets.masks:MasksPanel
    - id: napari-cc.large_data
      title: Large Data
      python_name: napari_cc.widgets.large_data:LargeDataPanel
    - id: napari-cc.sample_galaxies
      title: Open the galaxies sample
      python_name: napari_cc.layers.opening:galaxies
    - id: napari-cc.sample_coins
      title: Open the coins sample
      python_name: napari_cc.layers.opening:coins
    - id: napari-cc.read
      title: Open with axes, pixel size and channel names
      python_name: napari_cc.layers.opening:reader
  # Only what napari's own reader cannot open, since a second reader makes napari ask which to use.
  readers:
    - command: napari-cc.read
      filename_patterns: ["*.czi", "*.nd2", "*.lif", "*.lof", "*.xlef", "*.zarr"]
      accepts_directories: true
  widgets:
    - command: napari-cc.analyze_objects
      display_name: Analyze Objects
    - command: napari-cc.morphology
      display_name: Morphology
    - command: napari-cc.crop
      display_name: Crop
    - command: napari-cc.integral_image
      display_name: Integral Image
    - command: napari-cc.masks
      display_name: Masks
    - command: napari-cc.large_data
      display_name: Large Data
  menus:
    napari/layers/data:
      - command: napari-cc.large_data
      - command: napari-cc.masks
    napari/layers/transform:
      - command: napari-cc.crop
    napari/layers/filter:
      - command: napari-cc.morphology
      - command: napari-cc.integral_image
    napari/layers/measure:
      - command: napari-cc.analyze_objects
    napari/layers/segment:
      - command: napari-cc.analyze_objects
  sample_data:
    - command: napari-cc.sample_galaxies
      key: galaxies
      display_name: Galaxies (Hubble Deep Field)
    - command: napari-cc.sample_coins
      key: coins
      display_name: Coins
