"""Checking a project, its profiles, a workflow or a manifest; fixing; locking; watching."""
