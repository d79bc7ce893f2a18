//! Results, written for people.
