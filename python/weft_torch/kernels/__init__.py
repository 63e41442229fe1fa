"""Turns a call on tensors into C++, and compiles and runs it."""
