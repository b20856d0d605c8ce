"""Turns a file, a folder or a hub id into a spec, a spec into components, and both back again."""
