"""What the demo needs in place of a project and a model."""
