"""The command line: one module a command, which reads flags and calls the library."""
