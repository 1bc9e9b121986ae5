"""Queries, evaluation, analyses and plots."""
