"""The command line: one module a command, which reads flags and calls the library.

A command's docstring is its help. It has `define_flags(values)`, and `run(values)`, which may
return an exit status. It imports the library inside `run`, so that `--help` is instant.
"""
