"""`Summarizer`, exports and the bundled model."""
