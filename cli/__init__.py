"""The `chalkgrad` command: one file for each subcommand."""
