"""The child process: it does one job, given as JSON, and reports in lines of JSON.

It is run as a script, and imports nothing of the package. Only here are mistralrs and the hub's
client imported, so that their logs, threads and crashes stay out of the kernel.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Report = Callable[..., None]
# Not "*.json": repositories also hold training logs, and copies in other formats in subfolders.
_FILES = ["model*.safetensors*", "*config.json", "tokenizer*", "special_tokens*", "chat_template*"]
# On a GPU, such as a Mac's, paged attention would reserve memory that we have not planned for.
_RUNNER: dict[str, Any] = {"token_source": "none", "no_paged_attn": True}


def measure(report: Report, repo: str) -> None:
    """Where the weights are if they are all here, else their size and the model's config.json."""
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    with contextlib.suppress(LocalEntryNotFoundError):
        folder = Path(snapshot_download(repo, allow_patterns=_FILES, local_files_only=True))
        if _is_complete(folder):
            report(folder=str(folder))
            return
    try:
        files = snapshot_download(repo, allow_patterns=_FILES, dry_run=True)
        config = {}
        if any(file.filename == "config.json" for file in files):
            config = json.loads(Path(hf_hub_download(repo, "config.json")).read_bytes())
    except Exception as error:
        cause = error.__cause__ or error  # The error itself speaks only of the dry run.
        status = getattr(getattr(cause, "response", None), "status_code", None)
        report(error=f"the hub answered {status}" if status else f"the hub is unreachable: {cause}")
        return
    report(
        size=sum(file.file_size or 0 for file in files if file.filename.endswith(".safetensors")),
        missing=sum(file.file_size or 0 for file in files if file.will_download),
        config=config,
    )


def _is_complete(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    shards = ["model.safetensors"]
    if index.exists():
        shards = list(json.loads(index.read_bytes())["weight_map"].values())
    needed = ("config.json", "tokenizer.json", "tokenizer_config.json", *shards)
    return all((folder / name).exists() for name in needed)


def download(report: Report, repo: str) -> None:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class DownloadBar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            self.counts_bytes, self.received, self.told = options.get("unit") == "B", 0.0, 0.0
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.received += n or 0
            if self.counts_bytes and time.monotonic() - self.told > 0.2:
                self.told = time.monotonic()
                report(received=self.received)

    report(folder=snapshot_download(repo, allow_patterns=_FILES, tqdm_class=DownloadBar))


def quantise(report: Report, source: str, target: str, quantisation: str) -> None:
    import mistralrs

    # Left to itself it widens every weight to 32 bits first, which nearly doubles the peak.
    which = mistralrs.Which.Plain(
        source, write_uqff=str(Path(target, "model.uqff")), dtype=mistralrs.ModelDType.BF16
    )
    mistralrs.Runner(which, in_situ_quant=quantisation, **_RUNNER)  # type: ignore[arg-type]
    for path in Path(target).iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    report(folder=target)


def serve(report: Report, folder: str) -> None:
    """Answer each line of input. A later line, even an empty request, ends the reply before it."""
    _leave_busy_cores()
    import mistralrs

    shards = sorted(str(path) for path in Path(folder).glob("*.uqff"))
    which = mistralrs.Which.Plain(folder, from_uqff=shards)
    runner = mistralrs.Runner(which, **_RUNNER)  # type: ignore[arg-type]
    report(window=runner.max_sequence_length())

    requests: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin.buffer:
            requests.put(json.loads(line))
        requests.put(None)

    threading.Thread(target=listen, daemon=True).start()
    while (request := requests.get()) is not None:
        if "body" not in request or not requests.empty():
            continue
        try:
            _generate(report, runner, request, requests.empty)
        except Exception as error:
            report(id=request["id"], error=str(error))


def _leave_busy_cores() -> None:
    """Use only as many threads as there are idle cores.

    The model's threads wait for each other many times a token, so one on a busy core holds up all.
    On two busy cores, one thread is several times as fast as two.
    """
    import psutil

    os.environ.setdefault("CANDLE_BARRIER_POOL_SPIN_LIMIT", "0")
    loads = psutil.cpu_percent(0.3, percpu=True)
    usable = len(loads)
    if sys.platform == "linux":
        usable = len(os.sched_getaffinity(0))
    with contextlib.suppress(OSError, ValueError):  # A container's share.
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        usable = min(usable, int(quota) // int(period))
    idle = min(usable, round(len(loads) - sum(loads) / 100))
    if idle < max(psutil.cpu_count(logical=False) or 0, min(len(loads), 4)):
        threads = os.environ.setdefault("RAYON_NUM_THREADS", str(max(1, idle)))
        os.environ.setdefault("CANDLE_NUM_THREADS", threads)


def _generate(
    report: Report, runner: Any, request: dict[str, Any], wanted: Callable[[], bool]
) -> None:
    import mistralrs

    body, options = request["body"], {}
    # Memory was planned for this window, which may be far smaller than the model's own.
    room = request["window"] - _count(runner, body["messages"])
    if room <= 0:
        raise ValueError("the request is too long")
    if body.get("response_format"):
        # With free white space, a small model can go on writing it until the cap.
        spacing = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        schema = body["response_format"]["json_schema"]["schema"] | {"x-guidance": spacing}
        options = {"grammar_type": "json_schema", "grammar": json.dumps(schema)}
    chunks = runner.send_chat_completion_request(
        mistralrs.ChatCompletionRequest(
            messages=body["messages"],
            model="default",
            max_tokens=min(body["max_tokens"], room),
            enable_thinking=False,  # It would use up the cap, and take minutes on a CPU.
            temperature=body["temperature"],
            stream=True,
            **options,  # type: ignore[arg-type]
        )
    )
    text = ""
    for written, chunk in enumerate(chunks, start=1):
        choice, usage = chunk.choices[0], chunk.usage
        text += choice.delta.content or ""
        end = choice.finish_reason
        counts = usage and [usage.prompt_tokens, usage.completion_tokens]
        # mistralrs takes a stop sequence of one token to mean that token alone, and so misses it
        # inside others. A reply that is ended here has no counts, so the prompt is counted anew.
        if not end and any(stop in text for stop in request["stop"]):
            end, counts = "stop", [_count(runner, body["messages"]), written]
        report(id=request["id"], text=choice.delta.content, end=end, counts=counts)
        if end or not wanted():
            break


def _count(runner: Any, messages: list[dict[str, str]]) -> int:
    """Estimate the messages' tokens, allowing five a message for the chat template."""
    text = "".join(message["content"] for message in messages)
    return len(runner.tokenize_text(text, False, None)) + 5 * len(messages) + 4


def watch(kernel_id: int, job_id: int) -> None:
    """End the job when the kernel has gone, however it went.

    This is a process of its own because mistralrs holds the GIL for minutes while it loads, and
    it does not wait for a pipe to close because the kernel's forked workers hold that open.
    """
    import psutil

    def alive(process: psutil.Process) -> bool:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    with contextlib.suppress(psutil.NoSuchProcess):
        job = psutil.Process(job_id)
        with contextlib.suppress(psutil.NoSuchProcess):
            kernel = psutil.Process(kernel_id)
            while alive(kernel) and alive(job):
                time.sleep(0.3)
        job.kill()


def main(job: str, **arguments: Any) -> None:
    if job == "watch":
        watch(**arguments)
        return
    # Libraries print to standard output, so that goes to the log and reports get a copy of it.
    reports, lock = os.fdopen(os.dup(1), "w"), threading.Lock()
    os.dup2(2, 1)
    order = json.dumps(
        {"job": "watch", "kernel_id": arguments.pop("kernel"), "job_id": os.getpid()}
    )
    subprocess.Popen([sys.executable, "-P", __file__, order], stdin=subprocess.DEVNULL)
    with contextlib.suppress(OSError):  # If memory runs out, Linux is to end this, not the kernel.
        Path("/proc/self/oom_score_adj").write_text("1000")

    def report(**fields: object) -> None:
        with lock:
            print(json.dumps(fields), file=reports, flush=True)

    jobs: list[Callable[..., None]] = [measure, download, quantise, serve]
    try:
        next(known for known in jobs if known.__name__ == job)(report, **arguments)
    except BaseException as error:  # A panic in Rust is not an Exception.
        report(error=str(error) or type(error).__name__)
        raise


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
