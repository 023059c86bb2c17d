"""Runs the real Gemini CLI against the fake API, and compares what it sends with a prediction."""
