"""A module for each file format, reader beside writer."""
