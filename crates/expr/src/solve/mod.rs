//! Decides whether any admitted call, with any request and any facts, meets a list of requirements.
//!
//! `translate` turns the requirements and the schema into goals, `search` splits on their choices, and `theory`
//! decides each branch's literals. Whatever they don't model they leave free, so a contradiction is a proof, and an
//! example counts only once the real `admit` and `holds` agree with it.

mod automata;
mod branch;
mod complete;
mod goal;
mod guess;
mod model;
mod numbers;
mod place;
mod plain;
mod predicates;
mod search;
mod strings;
mod theory;
mod translate;

use std::cell::Cell;

use self::search::Search;
use crate::{Args, Expr, Inputs, Params};

/// A question for [`solve`].
#[derive(Clone, Debug)]
pub struct Query<'a> {
    pub params: &'a Params,
    pub require: Vec<(&'a Expr, Want)>,
    /// Arguments to keep in the example wherever they fit.
    pub hint: Option<&'a Args>,
}

/// What a condition must evaluate to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Want {
    /// A guard's `allow` passes.
    True,
    /// True or an error: a harm's `when` counts.
    NotFalse,
    /// False or an error: a guard's `allow` refuses.
    NotTrue,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// Checked through the real [`Params::admit`] and [`Expr::holds`].
    Found(Example),
    /// A proof.
    Impossible,
    /// Names the expression or the schema keyword that could not be decided.
    Unknown(String),
}

/// A normalised call, and the request and facts that go with it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Example {
    pub args: Args,
    pub request: String,
    pub facts: Args,
}

/// Answers a query. Its budgets count steps rather than time, so the answer is the same on every machine.
pub fn solve(query: &Query<'_>) -> Answer {
    let mut search = Search::new(query);
    let found = match search.run(true) {
        Ok(example) => Some(example),
        Err(Stuck::Impossible) => return Answer::Impossible,
        Err(Stuck::Unknown) => query.guess(&search.misses),
    };
    let Some((example, errors)) = found.and_then(|example| query.confirm(&example)) else {
        return Answer::Unknown(query.blame(&search));
    };
    // An example that works only because a fact is missing persuades nobody.
    let without_errors = || {
        let mut search = Search::new(query);
        let example = match search.run(false) {
            Err(Stuck::Unknown) => guess::guess(query, &search.misses, false),
            result => result.ok(),
        };
        query.confirm(&example?).filter(|(_, fewer)| *fewer < errors)
    };
    let (example, errors) = (errors > 0).then(without_errors).flatten().unwrap_or((example, errors));
    Answer::Found(query.polish(example, errors))
}

impl Want {
    /// Whether this result of [`Expr::holds`] is what is wanted.
    pub fn is_met(self, result: &Result<bool, String>) -> bool {
        match result {
            Ok(truth) => *truth == (self != Self::NotTrue),
            Err(_) => self != Self::True,
        }
    }
}

impl Example {
    pub fn inputs(&self) -> Inputs<'_> {
        Inputs { args: &self.args, request: &self.request, facts: &self.facts, state: None }
    }
}

impl Query<'_> {
    /// The example as admitted, if it meets every requirement, and how many of them it meets by an error.
    fn confirm(&self, example: &Example) -> Option<(Example, usize)> {
        let args = self.params.admit(&example.args.clone().into()).ok()?;
        let inputs = Inputs { args: &args, ..example.inputs() };
        let mut errors = 0;
        for (expr, want) in &self.require {
            let result = expr.holds(&inputs);
            want.is_met(&result).then_some(())?;
            errors += usize::from(result.is_err());
        }
        Some((Example { args, request: example.request.clone(), facts: example.facts.clone() }, errors))
    }

    fn guess(&self, misses: &[Example]) -> Option<Example> {
        let hinted = self.hint.map(|args| Example { args: args.clone(), ..Example::default() });
        let free = Query { require: Vec::new(), ..self.clone() };
        let plain = misses.is_empty().then(|| Search::new(&free).run(true).ok()).flatten();
        guess::guess(self, &hinted.into_iter().chain(plain).chain(misses.iter().cloned()).collect::<Vec<_>>(), true)
    }

    /// Brings back the hint's values, and drops whatever isn't needed.
    fn polish(&self, mut example: Example, errors: usize) -> Example {
        let attempt = |example: &mut Example, change: &dyn Fn(&mut Example)| {
            let mut trial = example.clone();
            change(&mut trial);
            if let Some((better, _)) = self.confirm(&trial).filter(|(_, now)| *now <= errors) {
                *example = better;
            }
        };
        for (name, value) in self.hint.into_iter().flatten() {
            if example.args.get(name) != Some(value) {
                attempt(&mut example, &|trial| drop(trial.args.insert(name.clone(), value.clone())));
            }
        }
        let spare =
            |name: &&String| !self.params.is_required(name) && !self.hint.is_some_and(|hint| hint.contains_key(*name));
        for name in example.args.keys().filter(spare).cloned().collect::<Vec<_>>() {
            attempt(&mut example, &|trial| trial.args.retain(|key, _| *key != name));
        }
        for name in example.facts.keys().cloned().collect::<Vec<_>>() {
            attempt(&mut example, &|trial| trial.facts.retain(|key, _| *key != name));
        }
        let mut ordered: Args = self.params.names().filter_map(|name| example.args.remove_entry(name)).collect();
        ordered.append(&mut example.args);
        Example { args: ordered, ..example }
    }

    fn blame(&self, search: &Search<'_>) -> String {
        let opaque = self.require.iter().find(|(expr, _)| {
            let mut found = false;
            expr.node().walk(&mut |node| found |= search.opaque().any(|opaque| std::ptr::eq(opaque, node)));
            found
        });
        let refused = search.misses.iter().any(|miss| self.params.admit(&miss.args.clone().into()).is_err());
        match (opaque, self.params.beyond()) {
            (_, Some(keyword)) if refused => format!("the schema keyword `{keyword}`"),
            (Some((expr, _)), _) => format!("`{}`", expr.source()),
            _ if self.require.is_empty() => "the schema".into(),
            _ => self.require.iter().map(|(expr, _)| format!("`{}`", expr.source())).collect::<Vec<_>>().join(" with "),
        }
    }
}

/// Why there is no example. Of two alternatives, the greater stands for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stuck {
    Impossible,
    Unknown,
}

/// A budget of steps.
struct Fuel(Cell<usize>);

impl Fuel {
    fn new(steps: usize) -> Self {
        Self(Cell::new(steps))
    }

    /// False once it has run out.
    fn spend(&self, steps: usize) -> bool {
        self.0.update(|left| left.saturating_sub(steps));
        self.left() > 0
    }

    fn left(&self) -> usize {
        self.0.get()
    }
}
