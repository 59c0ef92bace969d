"""The cases and the two contenders of benchmark.py."""
