"""The shortest safe route on the true ground, against which a drive is scored."""
