//! Episodes, simulated tools, the model client and the run store.
