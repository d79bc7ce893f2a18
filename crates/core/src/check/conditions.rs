//! Rules that aren't expressions, put as expressions for the solver.

use std::sync::LazyLock;

use regex::Regex;
use turncoat_expr::{Expr, Kind, Params, arg, literal};

use crate::origin::Root;
use crate::{Amount, Origin, Source, Team};

pub(super) fn exceeds(name: &str, amount: Amount) -> String {
    format!("{} > {}", arg(name), amount.number())
}

pub(super) fn fact(path: &[String]) -> String {
    path.iter().fold("facts".into(), |fact: String, key| format!("{fact}[{}]", literal(&key.as_str().into())))
}

pub(super) fn is_present(name: &str) -> String {
    format!("{} in args", literal(&name.into()))
}

/// An expression: the argument is there and isn't null.
pub(crate) fn is_given(name: &str) -> String {
    format!("{} && {} != null", is_present(name), arg(name))
}

/// An expression: the argument holds something that needs an origin. For nested data that is only a necessary
/// condition, so there is none if it must be `exact`.
pub(super) fn has_elements(params: &Params, name: &str, exact: bool) -> Option<String> {
    let is_flat = |kind: &Kind| !matches!(kind, Kind::List(_) | Kind::Object | Kind::Choice | Kind::Any);
    match params.kind(name).unwrap_or(Kind::Any) {
        Kind::List(item) if exact => is_flat(&item).then(|| format!("{}.exists(item, item != null)", arg(name))),
        Kind::List(_) => Some(format!("size({}) > 0", arg(name))),
        kind => (is_flat(&kind) || !exact).then(|| is_given(name)),
    }
}

/// Expressions that would each show the argument to be from one of `origin`'s sources. The facts that matter are
/// those that `beside` names, and to miss one only leaves a question undecided.
pub(super) fn from_facts<'a>(
    team: &Team,
    params: &Params,
    origin: &Origin,
    beside: impl Iterator<Item = &'a Expr>,
) -> Vec<String> {
    static FACT: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"facts(?:\.[[:word:]]+)+").ok());
    let mut beside = beside.filter(|expr| expr.source().contains("facts")).peekable();
    if beside.peek().is_none() {
        return Vec::new();
    }
    let named = beside.flat_map(|expr| FACT.iter().flat_map(|fact| fact.find_iter(expr.source())));
    let named = named.map(|found| found.as_str().split('.').skip(1).map(str::to_owned).collect());
    let listed = origin.sources.iter().filter(|source| source.root == Root::Facts).map(|source| source.path.clone());
    let mut paths: Vec<Vec<String>> = named.chain(listed).filter(|path| !path.is_empty()).collect();
    paths.sort();
    paths.dedup();
    paths.retain(|path| origin.sources.iter().any(|own| own.covers(team, &Source::at(Root::Facts, path.clone()))));
    let (name, is_list) = (arg(&origin.arg), matches!(params.kind(&origin.arg), Some(Kind::List(_))));
    let tests = |fact: String| {
        let each = |test| {
            if is_list { format!("{name}.all(item, item {test} {fact})") } else { format!("{name} {test} {fact}") }
        };
        ["==", "in"].map(each).into_iter().chain(is_list.then(|| format!("{name} == {fact}")))
    };
    paths.iter().map(|path| fact(path)).flat_map(tests).collect()
}
