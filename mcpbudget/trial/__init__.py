"""Measures how well a model picks from menus of tools. No tool is ever called."""
