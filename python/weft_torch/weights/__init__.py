"""Quantised weights: their formats, and how they are made and read back."""
