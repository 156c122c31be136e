"""Ask smolagents' CodeAgent one question. Arguments: the server's URL, the model, the goal."""

import json
import sys

from smolagents import CodeAgent, OpenAIModel

url, name, goal = sys.argv[1:]
model = OpenAIModel(name, api_base=url, api_key="none", temperature=0, max_tokens=500)
libraries = ["pandas", "numpy", "scipy", "scipy.*", "sklearn", "sklearn.*"]
agent = CodeAgent(
    [], model, additional_authorized_imports=libraries, max_steps=4, verbosity_level=-1
)
try:
    answer = str(agent.run(goal))
except Exception as error:
    answer = f"It failed: {error}"
print(json.dumps({"answer": answer, "tokens": agent.monitor.get_total_token_counts().total_tokens}))
