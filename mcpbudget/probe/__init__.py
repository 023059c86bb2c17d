"""Asking servers for their tools, and keeping the answers."""
