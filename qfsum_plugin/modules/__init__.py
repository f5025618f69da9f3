"""The network and its losses: torch, but no AllenNLP."""
