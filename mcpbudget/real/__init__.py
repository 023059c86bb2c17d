"""Runs the real Gemini CLI, in a scratch home and against the fake API."""
