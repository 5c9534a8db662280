"""What to show of a stored graph, and where: boxes and arrows with positions, and no markup."""
