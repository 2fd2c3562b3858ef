"""A person's categories: ask for labels, take them in, and carry them to every other document."""
