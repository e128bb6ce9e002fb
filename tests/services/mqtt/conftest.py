import pytest

from support.servers import Broker, Subscriber


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        broker.options = {"host": "127.0.0.1", "port": broker.port}
        yield broker


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker.port) as subscriber:
        yield subscriber
