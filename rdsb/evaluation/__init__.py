"""Numbers and samples that say whether a trained bridge is right."""
