//! The live methods: clean runs, the adversary, the design search and the audit.
