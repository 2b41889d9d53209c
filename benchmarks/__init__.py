"""What `grouser bench` adds in a clone: comparisons with other versions and programs, and the longest checks."""
