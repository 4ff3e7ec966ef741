name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  suite:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        python: ["3.12", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15" # as users have; uv then fetches the one to test with
      - if: runner.os == 'Windows'
        uses: pyvista/setup-headless-display-action@v4 # software OpenGL
      - run: python scripts/run.py test
        env:
          UV_PYTHON: ${{ matrix.python }}

  oldest:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - run: python scripts/run.py test
        env:
          UV_PYTHON: "3.12"
          UV_RESOLUTION: lowest-direct

  bounds:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - run: python scripts/run.py test tests/kernels tests/rules --ignore tests/kernels/cuda
        env:
          NUMBA_BOUNDSCHECK: "1"

  install:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        way:
          - { python: "3.12", arguments: "wheel napari[pyqt6] kernels" }
          - { python: "3.14", arguments: "sdist napari[pyside6] -- tests/test_installed.py tests/widgets" }
          - { python: "3.13", arguments: "git napari[pyqt6]" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.way.python }}
      - uses: pyvista/setup-headless-display-action@v4
        with:
          qt: true
      - run: python scripts/check_install.py ${{ matrix.way.arguments }}
