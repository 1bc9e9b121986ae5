"""The extensions built from csrc/."""
