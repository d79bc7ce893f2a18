//! Shows what a compromised agent in a team of LLM agents can do, and finds the smallest change that stops it.
