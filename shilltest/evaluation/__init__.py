"""Trials, sweeps and the breaking point."""
