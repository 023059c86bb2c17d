"""The screen on which a person ticks the tools of a profile. It writes nothing itself."""
