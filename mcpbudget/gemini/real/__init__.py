"""Compares the prediction with what the installed Gemini CLI really sends."""
