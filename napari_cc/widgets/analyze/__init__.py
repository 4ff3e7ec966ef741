"""The Analyze Objects panel."""
