"""All knowledge of Gemini CLI. `setup.load` reads its files; `predict.predict` is pure."""

MODELLED_RELEASE = "0.72.0"
