"""Scores, baselines, intervals and tables."""
