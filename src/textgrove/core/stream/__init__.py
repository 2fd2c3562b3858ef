"""The stream engine: place one row at a time in a growing tree, by a rule that says how."""
