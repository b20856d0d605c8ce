"""Turns ids into text, all at once or as a stream."""
