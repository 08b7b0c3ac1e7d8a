"""Small models that stand in for the victim, and the profiles that do most to each."""
