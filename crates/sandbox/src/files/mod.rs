//! The files that servers work on.

mod copy;
mod locks;
mod names;
mod reads;
mod tree;

pub(crate) use copy::Copy;
pub(crate) use locks::lock;
pub(crate) use names::{Pattern, name_of, tidy};
pub(crate) use tree::{Node, STORE, Tree};
