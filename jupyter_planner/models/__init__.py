"""Talking to language models: OpenAI's Responses API, Chat Completions and the embedded model.

Start with `interface.py`, which is all that the rest of the program knows of a model. `choose.py`
picks a model from the settings, and `endpoint.py` decides which credentials may go to its server.
`server.py` sends a request, adapts it, retries it and checks the reply.

Choosing the API
----------------
With `api="auto"`, OpenAI and Azure get Responses, and other servers get Chat Completions. We switch
if the server asks for the other API. If it refuses tools or drops them silently, the model writes
JSON actions instead. What is learnt about a model lasts until the process ends (`traits.py`).

Faults
------
`faults.py` lists each kind of fault, with its advice and its number of retries. Also:

- A rejected parameter, role order or form of call id is changed, and the request is sent again.
- A request whose images are rejected is sent again without them, and that model gets no more.
- A server counts as stalled after 5 minutes of silence, or 30 on this machine or over plain HTTP.
- Ollama cuts a long request silently. We notice that from its token counts, as an overflow.
- A tool call that was cut off is never repaired or run. Sloppy but complete JSON is repaired.
- A reply is capped at a quarter of a window known to be 32,000 tokens or less (`caps.py`).
- Stop hangs up on the server. With the user's own sync client, the connection closes only once the
  server has sent its headers.

The openai SDK is slow to import, so it is used only where it has to sign a request: for the user's
own client, and for a dated Azure endpoint (`clients.py`).
"""
