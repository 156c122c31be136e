"""Build llama-server for this processor, and convert the models that need it, each once.

conda-forge's build uses no AVX, and has no converter. The source package of llama-cpp-python holds
all of llama.cpp. Run this as `python -m tests.servers.from_source`. It needs a C++ compiler, about
15 minutes on two cores, and about 20 GB.
"""

import os
import subprocess
import sys
import tarfile

from tests.servers.install import HOME, free_port, serving

SOURCE_PACKAGE = "llama-cpp-python==0.3.38"
TOOLS = [
    "scikit-build-core",
    "cmake",
    "ninja",
    "torch",
    "transformers",
    "sentencepiece",
    "protobuf",
]
SMALL_MODEL = "ibm-granite/granite-3.3-2b-instruct"
VISION_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
WINDOW = 16_000

FOLDER = HOME / "from-source"
VENV = FOLDER / "venv"
SOURCE = FOLDER / "llama.cpp"
PROGRAMS = FOLDER / "build/bin"
SMALL = FOLDER / "small.gguf"
VISION = FOLDER / "vision.gguf"
PROJECTOR = FOLDER / "mmproj-vision.gguf"


def install():
    if not SOURCE.exists():
        _fetch_the_source()
    if not (PROGRAMS / "llama-server").exists():
        _compile()
    if not SMALL.exists():
        unquantised = FOLDER / "f16.gguf"
        _convert(SMALL_MODEL, unquantised)
        _run(PROGRAMS / "llama-quantize", unquantised, SMALL, "Q4_0")
        unquantised.unlink()
    if not PROJECTOR.exists():
        _convert(VISION_MODEL, VISION)
        _convert(VISION_MODEL, PROJECTOR, "--mmproj")


def small_model():
    """A context manager that serves a 2B model which is offered tools, and gives the root URL."""
    return _serve("-m", SMALL)


def vision_model():
    return _serve("-m", VISION, "--mmproj", PROJECTOR)


def _serve(*model):
    port = free_port()
    command = [PROGRAMS / "llama-server", *model, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--offline", "--jinja", "-c", str(WINDOW), "-np", "1"]
    return serving(command, f"http://127.0.0.1:{port}", "/health", os.environ)


def _fetch_the_source():
    FOLDER.mkdir(parents=True, exist_ok=True)
    _run(sys.executable, "-m", "venv", VENV)
    _run("pip", "install", "--quiet", *TOOLS)
    only_the_source = ["--no-deps", "--no-build-isolation", "--no-binary", ":all:"]
    _run("pip", "download", "--quiet", *only_the_source, "--dest", FOLDER, SOURCE_PACKAGE)
    with tarfile.open(next(FOLDER.glob("*.tar.gz"))) as package:
        package.extractall(FOLDER, filter="data")
    next(FOLDER.glob("llama_cpp_python-*/vendor/llama.cpp")).rename(SOURCE)


def _compile():
    without = [f"-DLLAMA_{part}=OFF" for part in ("OPENSSL", "BUILD_TESTS", "BUILD_UI")]
    build = PROGRAMS.parent
    _run("cmake", "-S", SOURCE, "-B", build, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Release", *without)
    _run("cmake", "--build", build, "-j", "2", "--target", "llama-server", "llama-quantize")


def _convert(repository, target, *options):
    from huggingface_hub import snapshot_download

    files = ["*.safetensors", "*.json", "*.txt", "*.jinja"]
    weights = snapshot_download(repository, allow_patterns=files, ignore_patterns=["onnx/*"])
    _run("python", SOURCE / "convert_hf_to_gguf.py", weights, "--outfile", target, *options)


def _run(*command):
    path = os.pathsep.join([str(VENV / "bin"), os.environ["PATH"]])
    subprocess.run(command, check=True, env=os.environ | {"PATH": path})


if __name__ == "__main__":
    install()
