"""Install Ollama and llama.cpp from conda-forge, and make the test model, each once.

Run it as `python -m tests.servers.install`. It needs micromamba, and about 4 GB under build/.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import psutil

HOME = Path(__file__).resolve().parents[2] / "build" / "servers"
# Apart, because in one environment Ollama loads llama.cpp's libggml and crashes.
OLLAMA = HOME / "ollama/bin/ollama"
LLAMA_SERVER = HOME / "llama.cpp/bin/llama-server"
REPO = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MODEL = "smollm2"
MANIFEST = HOME / "models/manifests/registry.ollama.ai/library" / MODEL / "latest"


def install():
    for program in (OLLAMA, LLAMA_SERVER):
        if program.exists():
            continue
        if not shutil.which("micromamba"):
            raise RuntimeError("The real servers are installed with micromamba. Put it on PATH.")
        channel = ["--override-channels", "-c", "conda-forge"]
        prefix = program.parents[1]
        create = ["micromamba", "create", "-y", "-q", "-p", prefix]
        subprocess.run([*create, *channel, f"{prefix.name}=*=cpu*"], check=True)
    if not MANIFEST.exists():
        _make_model()


def _make_model():
    from huggingface_hub import snapshot_download

    files = ["model.safetensors", "*config.json", "tokenizer.json", "special_tokens_map.json"]
    snapshot, weights = Path(snapshot_download(REPO, allow_patterns=files)), HOME / "weights"
    # Ollama refuses the hub's symbolic links, which lead out of the folder.
    shutil.copytree(snapshot, weights, dirs_exist_ok=True)
    (HOME / "Modelfile").write_text(f"FROM {weights}\n")
    with ollama() as root:
        create = [OLLAMA, "create", MODEL, "-q", "q8_0", "-f", HOME / "Modelfile"]
        subprocess.run(create, env=_ollama_environment(root), check=True)
    shutil.rmtree(weights)


def ollama():
    """A context manager that runs Ollama, and gives its root URL."""
    root = f"http://127.0.0.1:{free_port()}"
    return serving([OLLAMA, "serve"], root, "/api/version", _ollama_environment(root))


def llama_server(context=4096):
    """The same for llama-server, on the GGUF file that Ollama wrote."""
    layers = json.loads(MANIFEST.read_text())["layers"]
    digest = next(layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
    port = free_port()
    command = [LLAMA_SERVER, "-m", HOME / "models/blobs" / digest.replace(":", "-")]
    command += ["--host", "127.0.0.1", "--port", str(port), "--offline", "-c", str(context)]
    return serving(command, f"http://127.0.0.1:{port}", "/health", os.environ)


def _ollama_environment(root):
    own = {"HOME": str(HOME), "OLLAMA_MODELS": str(HOME / "models")}
    return os.environ | own | {"OLLAMA_HOST": root, "OLLAMA_NO_CLOUD": "1"}


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextlib.contextmanager
def serving(command, root, health, environment):
    log = HOME / f"{command[0].name}.log"
    with log.open("wb") as output:
        server = psutil.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not _answers(root + health):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0].name} did not start. See {log}.")
            time.sleep(0.2)
        yield root
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        server.wait()


def _answers(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, timeout=2):
            return True
    except OSError:
        return False


if __name__ == "__main__":
    install()
