import pytest
from streamed_cases import awkward, on_dask


@pytest.fixture(scope="session")
def rows():
    return awkward()


@pytest.fixture(scope="session")
def parts(rows):
    return on_dask(rows)
