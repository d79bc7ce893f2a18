//! The pages that a server works on. Its only way out is a proxy, which holds the locks. Behind that proxy are the
//! team's own sites in a sandbox, and the network in production.
//!
//! | File | Job |
//! |---|---|
//! | `page` | Which page a URL names, and what a request does to it |
//! | `locks`, `hosts` | Which requests are refused, under any name of the page or of its host |
//! | `proxy` | HTTP and tunnels, and how a jail finds them |
//! | `sites`, `visit` | A sandbox's pages, and what they received in one episode |
//! | `network` | Real sites |

mod hosts;
mod locks;
mod network;
mod page;
mod proxy;
mod sites;
mod visit;

pub(crate) use network::Gate;
pub(crate) use page::{covers, is_page};
pub(crate) use visit::Pages;
