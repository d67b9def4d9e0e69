"""The subcommands of `choir`."""
