"""The results of sweeps and searches, with their words, tables and charts."""
