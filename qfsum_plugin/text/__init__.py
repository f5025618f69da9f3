"""Sentences, clauses and words; ROUGE; the greedy oracle."""
