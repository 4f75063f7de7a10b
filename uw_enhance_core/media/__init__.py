"""Enhance picture and video files."""
