"""Settings and fixtures for all tests. Nothing here may import napari or Qt."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
if SIMULATED:
    sys.setswitchinterval(5e-5)  # the simulator polls, and so spends one interval on each barrier

# Seeded, so a failure repeats. NAPARI_CC_EXAMPLES asks for a longer search.
settings.register_profile(
    "seeded",
    max_examples=int(os.environ.get("NAPARI_CC_EXAMPLES", 30 if SIMULATED else 150)),
    derandomize=True,
    # Shrinking a failure takes minutes in the simulator, and explaining one anywhere.
    phases=[Phase.explicit, Phase.generate] + ([] if SIMULATED else [Phase.shrink]),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def outside_data():
    """Other people's test data, which is not part of this project."""
    folder = os.environ.get("NAPARI_CC_TEST_DATA")
    if not folder:
        pytest.skip("NAPARI_CC_TEST_DATA is not set")
    return Path(folder)
