name: napari-cc
display_name: napari-cc
categories: [Segmentation, Measurement, Image Processing]
contributions:
  commands:
    - id: napari-cc.analyze_objects
      title: Analyze Objects
      python_name: napari_cc.widgets.analyze_panel:AnalyzePanel
    - id: napari-cc.morphology
      title: Morphology
      python_name: napari_cc.widgets.morphology_panel:MorphologyPanel
    - id: napari-cc.sample_galaxies
      title: Open the galaxies sample
      python_name: napari_cc.layers.samples:galaxies
    - id: napari-cc.sample_coins
      title: Open the coins sample
      python_name: napari_cc.layers.samples:coins
  widgets:
    - command: napari-cc.analyze_objects
      display_name: Analyze Objects
    - command: napari-cc.morphology
      display_name: Morphology
  menus:
    napari/layers/filter:
      - command: napari-cc.morphology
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
