"""The pipeline's stages as library functions."""
