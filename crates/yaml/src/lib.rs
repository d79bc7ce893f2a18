//! Reads YAML within limits, finds where a value stands, and edits a file as a person would.
