import logging

import pytest


@pytest.fixture(autouse=True)
def _no_debug_logs():
    """pytest's handlers make PyTorch think that someone wants its traces, which are slow to write."""
    logging.disable(logging.INFO)
    yield
    logging.disable(logging.NOTSET)
