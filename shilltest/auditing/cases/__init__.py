"""Groups and alerts as cases that a moderator can check, and follow from night to night."""
