import io

import pandas as pd
import pytest


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as they are, and return the path."""

    def save(content, name="ratings.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def clean_text():
    return (
        "user,item,rating,timestamp\n"
        "1,10,4.0,1710331200\n"
        "1,11,2.5,1710417600\n"
        "2,10,3.5,1710504000\n"
        "2,12,1.0,1710590400\n"
        "3,11,5.0,1710676800\n"
    )


@pytest.fixture
def clean(clean_text):
    return pd.read_csv(io.StringIO(clean_text))
