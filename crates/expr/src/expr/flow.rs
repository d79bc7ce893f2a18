//! Where the caller's arguments end up in an expression's value.

use super::functions::Function;
use super::node::{Input, Loop, Node};

/// What a value owes to the arguments, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flow {
    /// At most they select it, as an index or a condition.
    Selected,
    /// It may hold parts of them, unchanged.
    Echoed,
    Computed,
}

/// Adds the paths below `at` whose values are computed from the arguments. Lists flatten.
pub(super) fn computed(node: &Node, at: &[String], paths: &mut Vec<Vec<String>>) {
    match node {
        Node::Map(entries) if entries.iter().step_by(2).all(|key| key.as_str().is_some()) => {
            for entry in entries.chunks(2) {
                let below: Vec<String> = at.iter().cloned().chain(entry[0].as_str().map(String::from)).collect();
                computed(&entry[1], &below, paths);
            }
        }
        Node::List(items) => items.iter().for_each(|item| computed(item, at, paths)),
        Node::If(three) => three[1..].iter().for_each(|branch| computed(branch, at, paths)),
        _ if flow(node, &[]) == Flow::Computed => paths.push(at.to_vec()),
        _ => {}
    }
}

/// `variables` has the innermost loop's last.
fn flow(node: &Node, variables: &[Flow]) -> Flow {
    let most = |nodes: &[Node]| nodes.iter().map(|node| flow(node, variables)).max().unwrap_or(Flow::Selected);
    match node {
        Node::Input(Input::Args) => Flow::Echoed,
        Node::Var(index) => variables.iter().rev().nth(*index).copied().unwrap_or(Flow::Computed),
        Node::Index(pair) => flow(&pair[0], variables),
        Node::If(three) => most(&three[1..]),
        Node::List(parts) | Node::Map(parts) => most(parts),
        Node::Loop(Loop::Map, nodes) => {
            let range = flow(&nodes[0], variables);
            let items = nodes.last().map_or(range, |body| flow(body, &[variables, &[range]].concat()));
            // Whoever chooses the range chooses the items' number and order, which `join` turns into any text.
            items.max(range.min(Flow::Echoed))
        }
        Node::Call(Function::StartsWith | Function::EndsWith | Function::Contains, _) => Flow::Selected,
        Node::Call(_, operands) if most(operands) > Flow::Selected => Flow::Computed,
        _ => Flow::Selected,
    }
}
