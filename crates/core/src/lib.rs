//! The team file, the guard, the exact check and the repair. No I/O.
