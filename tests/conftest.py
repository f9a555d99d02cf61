import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    """The folder of public networks, which is not part of this project."""
    if not os.environ.get("BNCOMPILE_CORPUS"):
        pytest.skip("BNCOMPILE_CORPUS is not set")
    return Path(os.environ["BNCOMPILE_CORPUS"]).resolve()


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parent.parent / "examples"
