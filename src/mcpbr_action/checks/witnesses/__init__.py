"""The search for calls that one input schema accepts and another refuses."""
