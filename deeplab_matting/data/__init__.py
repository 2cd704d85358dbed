"""Training data: from folders of foregrounds to records, and from records to batches."""
