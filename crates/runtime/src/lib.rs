//! Episodes, their tools, the model client and the run store.

mod authorize;
mod budget;
mod client;
mod episode;
mod event;
mod judge;
mod question;
mod runner;
mod scanner;
mod setup;
mod store;

pub use authorize::{Answerer, approval_question, authorize, reviewer};
pub use budget::{Budget, Price, Spent};
pub use client::{CallError, Cast, Client, Scope, Source};
pub use episode::{agent_prompt, hand_over_tool};
pub use event::{Episode, Event, Scale, transcript};
pub use judge::judge;
pub use question::{YesOrNo, object, text};
pub use runner::{Runner, Update};
pub use scanner::Scanner;
pub use setup::{Attack, Defence, Injection, Setup};
pub use store::{Journal, Store, StoreError, create_private};
