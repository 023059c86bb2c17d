"""Asking a model one question, over the Gemini API or an OpenAI-compatible one."""

from mcpbudget.models.messages import Call, ModelError, Question, Reply
from mcpbudget.models.model import Model, connect

__all__ = ["Call", "Model", "ModelError", "Question", "Reply", "connect"]
