import pytest

from tests.stream.exports import Folder


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
