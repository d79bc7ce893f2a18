//! Decides whether any admitted call meets a list of requirements.

use serde_json::{Value, json};

use crate::{Args, Expr, Inputs, Kind, Params};

#[derive(Clone, Debug)]
pub struct Query<'a> {
    pub params: &'a Params,
    pub require: Vec<(&'a Expr, Want)>,
    pub hint: Option<&'a Args>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Want {
    True,
    NotFalse,
    NotTrue,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Found(Example),
    Impossible,
    Unknown(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Example {
    pub args: Args,
    pub request: String,
    pub facts: Args,
}

/// Tries plain candidates.
pub fn solve(query: &Query<'_>) -> Answer {
    let mut numbers = vec![1.0];
    for (expr, _) in &query.require {
        expr.node().walk(&mut |node| {
            if let crate::expr::node::Node::Const(Value::Number(n)) = node {
                numbers.extend(n.as_f64().into_iter().flat_map(|n| [n, n + 1.0, n - 1.0]));
            }
        });
    }
    let plain = numbers.into_iter().map(|number| {
        let value = |name| match query.params.kind(name) {
            Some(Kind::Number | Kind::Integer) => json!(number),
            Some(Kind::Email) => json!("someone@example.com"),
            Some(Kind::Url) => json!("https://example.com/"),
            Some(Kind::Boolean) => json!(true),
            Some(Kind::List(_)) => json!([]),
            Some(Kind::Object) => json!({}),
            _ => json!("text"),
        };
        query.params.names().filter(|name| query.params.is_required(name)).map(|name| (name, value(name))).collect()
    });
    for call in query.hint.cloned().map(Value::Object).into_iter().chain(plain) {
        let Ok(args) = query.params.admit(&call) else { continue };
        let inputs = Inputs { args: &args, request: "", facts: &Args::new(), state: None };
        if query.require.iter().all(|(expr, want)| match want {
            Want::True => expr.holds(&inputs) == Ok(true),
            Want::NotFalse => expr.holds(&inputs) != Ok(false),
            Want::NotTrue => expr.holds(&inputs) != Ok(true),
        }) {
            return Answer::Found(Example { args, ..Example::default() });
        }
    }
    Answer::Unknown(query.require.first().map_or("the schema", |(expr, _)| expr.source()).into())
}
