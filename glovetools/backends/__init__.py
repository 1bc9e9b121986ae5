"""Who runs the work: threads here, or a cluster."""
