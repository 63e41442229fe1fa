"""Layers that hold their weights."""
