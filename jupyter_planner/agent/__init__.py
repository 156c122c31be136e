"""The conversation with the model: its prompts, tools, sub-agents and skills.

Start with `agent.py`, which takes one turn: it asks the model, and then runs the model's tool calls
or checks its answer. `schemas.py` lists the tools. `reading.py` implements those that only look,
and `steps.py` those that change the plan or run code.

A model without tool calling writes the same calls as JSON (`actions.py`). A model that cannot drive
the work at all is led by `guide.py`, which turns each short reply into the call that a larger model
would have made, so the same rules apply. `leading.py` decides when a model needs that.

Rules
-----
- This package knows the run only through the `Host` protocol in `host.py`. It imports neither
  IPython nor the openai SDK.
- Everything sent to a model goes through `parts.py`, which applies the privacy level and redacts
  credentials. `pages.py` cuts long results, and keeps the last 64 cuts for `read_output`.
- The conversation is rebuilt from the plan (`briefing.py`) after a restart, an undo or a full
  context window. When the window fills, images that the model has seen are dropped first.
- Otherwise the conversation only grows at its end, and every request offers the same tools, so that
  a server's prefix cache stays valid. A call at the wrong time is refused.
- A call that fails three times in the same way fails its step. After eight refused or failed
  replies in a row, the plan stops.
- A sub-agent has its own conversation. A worker cannot change the plan or another worker's
  variables. A planner runs no code, and saves a draft of its own.
"""
