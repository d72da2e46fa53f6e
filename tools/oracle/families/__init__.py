"""Generators of scenarios. Each module has `scenario(rng)`, and `COUNT`, the number that the tests keep."""
