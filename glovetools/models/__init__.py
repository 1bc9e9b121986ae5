"""Objectives, their parameters, and factorisations."""
