from typing import NamedTuple

import pytest

from tests.servers import install


class Server(NamedTuple):
    software: str
    model: str
    url: str


@pytest.fixture(params=["ollama", "llama_server"])
def real_server(request):
    """Each real server in turn, on a loopback port of its own."""
    install.install()
    with getattr(install, request.param)() as root:
        yield Server(request.param, install.MODEL, f"{root}/v1")
