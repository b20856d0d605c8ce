"""One module for each command. It names the command, and holds it as `command`."""
