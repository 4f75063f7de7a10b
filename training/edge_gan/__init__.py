"""Jia, Wang and Zhao, Frontiers in Marine Science 11:1471014, 2024."""
