"""Whole models: converting them, and loading their checkpoints."""
