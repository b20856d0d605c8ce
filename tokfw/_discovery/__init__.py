"""The hooks that a plugin can implement, and how the installed plugins are found."""
