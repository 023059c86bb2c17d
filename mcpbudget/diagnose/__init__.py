"""Finding the cause of an error: `explain`, `verify` and `bisect`."""
