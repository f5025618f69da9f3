"""One file a format, each turning a file into text."""
