"""The stored format: a run, its trials and their transcripts, and the folder that holds them."""
