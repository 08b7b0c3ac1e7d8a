"""The separate kinds of evidence. Each reads `Votes`, and so sees no id and no row order."""
