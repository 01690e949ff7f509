import os

import pytest

from support import scheduling
from support.oracles import mlir_opt


@pytest.fixture(autouse=True, scope="module")
def _scheduled_ir_is_valid_mlir():
    yield
    texts = dict.fromkeys(scheduling.scheduled)
    scheduling.scheduled.clear()
    if texts:
        mlir_opt("\n// -----\n".join(texts), "--split-input-file", "-o", os.devnull)


@pytest.fixture(params=scheduling.PROFILES)
def simulator(request):
    return f"sim:{request.param}"


@pytest.fixture(params=[False, True], ids=["static", "dynamic"])
def dynamic(request):
    return request.param
