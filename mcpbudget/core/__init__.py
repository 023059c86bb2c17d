"""Files, places in them, errors and secrets: what every other package builds on."""
