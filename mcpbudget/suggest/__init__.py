"""Drafting a profile from chat history, a task in words, or read-only hints."""
