"""The `qfsum` command."""
