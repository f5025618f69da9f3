"""From records to token windows and labels, and from scores to a summary. No torch."""
