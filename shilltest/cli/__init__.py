"""The command line. Its modules import numeric libraries only once a command runs."""
