import os

import pytest

# Test processes run side by side; thread pools of their own would only fight over the cores.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# No test may reach those whom the developer's own monitor notifies.
for variable in [name for name in os.environ if name.startswith("SCRAPWATCH_NOTIFY")]:
    del os.environ[variable]


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    from tests.servers.broker import Broker

    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running
