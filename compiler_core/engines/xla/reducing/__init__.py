"""The tasks that shrink a module, strip it of what is private, and write it out for a bug report."""
