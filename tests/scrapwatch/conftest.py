import pytest

from tests.scrapwatch.plant import Plant


@pytest.fixture
def plant(tmp_path):
    plant = Plant(tmp_path / "data")
    yield plant
    plant.database.close()
