"""Readers for each file format. All yield rows that parse into the same `Record`."""
