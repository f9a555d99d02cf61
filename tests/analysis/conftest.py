import pytest

import bncompile as bn


@pytest.fixture(scope="session")
def plant(examples):
    return bn.load(examples / "plant.bn")
