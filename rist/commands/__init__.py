"""The subcommands of `rist`."""
