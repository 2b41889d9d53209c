"""`grouser bench`: how fast Grouser runs on this machine."""
