"""Writes the conformance vectors. Expected values come from the rules, never from an implementation."""
