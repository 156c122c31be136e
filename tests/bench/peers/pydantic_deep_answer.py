"""Ask pydantic-deep's default agent one question. Arguments as for smolagents_answer.py."""

import sys

from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_deep import create_deep_agent, create_default_deps

url, name, goal = sys.argv[1:]
model = OpenAIChatModel(name, provider=OpenAIProvider(base_url=url, api_key="none"))
# Its web tools are run by a provider, and a compatible server has none.
agent = create_deep_agent(model=model, web_search=False, web_fetch=False)
print(agent.run_sync(goal, deps=create_default_deps()).output)
