"""The kinds of device that come with Grouser."""
