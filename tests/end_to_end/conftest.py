import pytest
from harness import write_study


@pytest.fixture
def config(tmp_path):
    return write_study(tmp_path, ids="abc")
