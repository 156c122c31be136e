"""The model that runs on this machine, with no key and no server.

Start with `model.py`. `weights.py` downloads and quantises the weights once, and `footprint.py`
chooses the bits and the window that fit in memory. mistral.rs runs in a child process (`jobs.py`),
which all plans in a kernel share. The process survives Interrupt and ends with the kernel.

The model always uses JSON actions, with thinking turned off, and gets no images. Its window is at
most 16,384 tokens unless `context_tokens` asks for more. A quantised copy is reused, whatever its
bits, until the user deletes it.

Memory
------
The process is ended if less than 0.3 GB is ever free. mistral.rs keeps each request's prefix in
memory, so the process is replaced between requests once that cache reaches 4 GB or half of the
memory that was free.

These peaks, in GB, are behind the estimates. docs/models.md has the method, and the peak of a full
request.

                    SmolLM2-1.7B Q4K   SmolLM2-1.7B Q8_0            SmolLM3-3B Q4K
    Quantising      6.9                6.9                          12.4
    Loaded          3.5                4.0 (6 on another processor) 6.1
    Copy on disk    1.0                1.8                          1.8
"""
