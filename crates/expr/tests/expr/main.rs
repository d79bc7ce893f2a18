#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod language;
mod params;
mod properties;
mod solver;
mod z3;

use serde_json::Value;
use turncoat_expr::{Answer, Args, Expr, Params, Query, Scope, Want, solve};

fn object(value: Value) -> Args {
    value.as_object().unwrap().clone()
}

fn condition(params: &Params, source: &str) -> Expr {
    let scope = Scope { args: Some(params), condition: true, ..Scope::default() };
    Expr::compile(source, &scope).unwrap_or_else(|error| panic!("{source}: {error}"))
}

fn ask(params: &Params, require: &[(impl AsRef<str>, Want)], hint: Option<&Args>) -> Answer {
    let exprs: Vec<_> = require.iter().map(|(source, want)| (condition(params, source.as_ref()), *want)).collect();
    solve(&Query { params, require: exprs.iter().map(|(expr, want)| (expr, *want)).collect(), hint })
}
