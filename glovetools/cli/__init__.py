"""The `glove` command: a module for each subcommand."""
