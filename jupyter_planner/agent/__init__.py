"""The conversation with the model: tools, prompts, limits, sub-agents, skills."""
