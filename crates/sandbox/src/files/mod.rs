//! The files that servers work on.

mod copy;
mod locks;
mod names;
mod reads;
mod tree;

pub(crate) use copy::Copy;
pub(crate) use locks::lock;
pub(crate) use names::{Pattern, tidy};
pub(crate) use tree::{Node, Tree};
