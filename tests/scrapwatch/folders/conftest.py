import pytest

from tests.scrapwatch.folders.plant import Plant


@pytest.fixture
def plant(tmp_path):
    plant = Plant(tmp_path)
    yield plant
    plant.database.close()
