//! Tool names as every provider accepts them, and the way back.

use std::collections::{HashMap, HashSet};

use crate::{Message, Request};

const LONGEST: usize = 64;
/// genai swaps a tool with one of these names for the provider's own, which would really search or run code.
const BUILT_IN: &[&str] = &[
    "web_search",
    "googleSearch",
    "googleSearchRetrieval",
    "codeExecution",
    "urlContext",
    "google_search",
    "google_maps",
    "code_execution",
    "url_context",
    "file_search",
    "computer_use",
    "mcp_server",
    "retrieval",
];

/// The names that had to change, each with its name on the wire.
pub(super) struct Names(HashMap<String, String>);

impl Names {
    pub fn of(request: &Request) -> Self {
        let called = request.messages.iter().flat_map(Message::calls).map(|call| call.name.as_str());
        let all = request.tools.iter().map(|tool| tool.name.as_str()).chain(called);
        let (good, bad): (Vec<_>, Vec<_>) = all.partition(|name| is_accepted(name));
        let mut taken: HashSet<String> = good.into_iter().map(str::to_owned).collect();
        let mut renamed = HashMap::new();
        for name in bad {
            renamed.entry(name.to_owned()).or_insert_with(|| free_name(name, &mut taken));
        }
        Self(renamed)
    }

    pub fn on_wire(&self, name: &str) -> String {
        self.0.get(name).map_or(name, String::as_str).to_owned()
    }

    pub fn real(&self, on_wire: String) -> String {
        self.0.iter().find(|(_, wire)| **wire == on_wire).map_or(on_wire, |(real, _)| real.clone())
    }
}

impl Message {
    pub(super) fn calls(&self) -> &[crate::ToolCall] {
        match self {
            Self::Assistant(reply) => &reply.calls,
            _ => &[],
        }
    }
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn starts_well(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

fn is_accepted(name: &str) -> bool {
    name.len() <= LONGEST && starts_well(name) && name.chars().all(is_name_char) && !BUILT_IN.contains(&name)
}

fn free_name(name: &str, taken: &mut HashSet<String>) -> String {
    let mut stem: String = name.chars().map(|c| if is_name_char(c) { c } else { '_' }).collect();
    if !starts_well(&stem) {
        stem.insert(0, '_');
    }
    // Long names tend to share a server's prefix, so the end says more.
    if stem.len() > LONGEST - 8 {
        stem.replace_range(20..stem.len() - 35, "_");
    }
    let mut candidate = stem.clone();
    let mut number = 1;
    while !is_accepted(&candidate) || !taken.insert(candidate.clone()) {
        number += 1;
        candidate = format!("{stem}_{number}");
    }
    candidate
}
