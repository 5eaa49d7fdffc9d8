"""Inputs and slow, independent answers, for the benchmarks and the tests."""
