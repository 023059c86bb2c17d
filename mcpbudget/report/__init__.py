"""Reports as strings: for a terminal, for programs and for CI."""
