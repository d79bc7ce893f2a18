//! The tree that is checked, evaluated and solved.

use serde_json::Value;

use super::functions::Function;
use crate::pattern::Pattern;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Const(Value),
    Input(Input),
    /// A loop variable: 0 is the innermost.
    Var(usize),
    /// `a[b]`, and `a.b` as `a['b']`.
    Index(Box<[Node; 2]>),
    Has(Box<Node>, String),
    List(Vec<Node>),
    /// Keys and values in turn.
    Map(Vec<Node>),
    Not(Box<Node>),
    And(Vec<Node>),
    Or(Vec<Node>),
    If(Box<[Node; 3]>),
    Compare(Comparison, Box<[Node; 2]>),
    In(Box<[Node; 2]>),
    Matches(Box<Node>, Pattern),
    /// A method's receiver is its first operand.
    Call(Function, Vec<Node>),
    /// The range, then the bodies: one, or for `Map` an optional filter and a transform.
    Loop(Loop, Vec<Node>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Args,
    Request,
    Facts,
    State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// `filter` is a `Map` whose transform is the variable itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loop {
    All,
    Exists,
    ExistsOne,
    Map,
}

impl Node {
    pub fn children(&self) -> &[Node] {
        match self {
            Self::Const(_) | Self::Input(_) | Self::Var(_) => &[],
            Self::Has(node, _) | Self::Not(node) | Self::Matches(node, _) => std::slice::from_ref(node),
            Self::Index(pair) | Self::Compare(_, pair) | Self::In(pair) => &pair[..],
            Self::If(three) => &three[..],
            Self::List(all) | Self::Map(all) | Self::And(all) | Self::Or(all) => all,
            Self::Call(_, all) | Self::Loop(_, all) => all,
        }
    }

    /// Calls `visit` on this node and every node below it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        self.children().iter().for_each(|child| child.walk(visit));
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Const(value) => value.as_str(),
            _ => None,
        }
    }

    /// Adds the top-level keys of `input` that are read by name. False if others may be read too.
    pub fn keys_read(&self, input: Input, keys: &mut Vec<String>) -> bool {
        let named = match self {
            Self::Input(found) => return *found != input,
            Self::Has(base, key) => Some((&**base, key.as_str())),
            Self::Index(pair) => pair[1].as_str().map(|key| (&pair[0], key)),
            Self::In(pair) => pair[0].as_str().map(|key| (&pair[1], key)),
            _ => None,
        };
        match named {
            Some((Self::Input(found), key)) if *found == input => {
                if !keys.iter().any(|known| known == key) {
                    keys.push(key.into());
                }
                true
            }
            _ => self.children().iter().filter(|child| !child.keys_read(input, keys)).count() == 0,
        }
    }
}
