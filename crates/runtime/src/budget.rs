//! What a run may spend on model calls, and what it has spent.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use turncoat_models::{Spec, Usage};

/// For a million tokens.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a price: `input` and `output`, each for a million tokens")]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

#[derive(Debug, Clone, Default)]
pub struct Budget {
    pub tokens: Option<u64>,
    /// In the currency of `prices`.
    pub cost: Option<f64>,
    /// By model, as `--model` names it.
    pub prices: HashMap<String, Price>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Spent {
    pub calls: u64,
    /// The calls that came from the store. They count towards the budget, which is for the whole run.
    pub replayed: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// `None` once a model with no price was called.
    pub cost: Option<f64>,
}

impl Budget {
    /// The embedded model is free. An unknown price is never zero.
    pub fn cost_of(&self, model: &Spec, usage: Usage) -> Option<f64> {
        let price = self
            .prices
            .get(&model.to_string())
            .copied()
            .or((model.is_local() || *model == Spec::Scripted).then(Price::default))?;
        Some((usage.input_tokens as f64 * price.input + usage.output_tokens as f64 * price.output) / 1e6)
    }

    /// The limit that `spent` is past.
    fn exceeded_by(&self, spent: &Spent) -> Option<String> {
        let tokens = self.tokens.filter(|&most| spent.tokens() > most);
        let cost = self.cost.filter(|&most| spent.cost.is_none_or(|cost| cost > most));
        tokens.map(|most| format!("--max-tokens {most}")).or(cost.map(|most| format!("--max-cost {most}")))
    }
}

impl Default for Spent {
    fn default() -> Self {
        Self { calls: 0, replayed: 0, input_tokens: 0, output_tokens: 0, cost: Some(0.0) }
    }
}

impl Spent {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    fn with(mut self, (usage, cost): Charge) -> Self {
        self.calls += 1;
        self.input_tokens = self.input_tokens.saturating_add(usage.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(usage.output_tokens);
        self.cost = self.cost.zip(cost).map(|(so_far, cost)| so_far + cost);
        self
    }
}

type Charge = (Usage, Option<f64>);

/// Keeps a run within its budget while calls are in flight.
pub(crate) struct Meter {
    budget: Budget,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    spent: Spent,
    /// The estimates of the calls in flight.
    reserved: Vec<Charge>,
}

/// Room in the budget for one call. Dropping it gives the room back.
pub(crate) struct Reservation<'a>(&'a Meter, Charge);

impl Meter {
    pub(crate) fn new(budget: Budget) -> Self {
        Self { budget, state: watch::Sender::default() }
    }

    pub(crate) fn spent(&self) -> Spent {
        self.state.borrow().spent
    }

    /// Waits until a call fits beside those in flight. The error names the limit that it can never fit.
    pub(crate) async fn reserve(&self, model: &Spec, estimate: Usage) -> Result<Option<Reservation<'_>>, String> {
        if self.budget.tokens.is_none() && self.budget.cost.is_none() {
            return Ok(None);
        }
        let charge = (estimate, self.budget.cost_of(model, estimate));
        let mut changes = self.state.subscribe();
        loop {
            let mut never = None;
            let fits = self.state.send_if_modified(|state| {
                let alone = state.spent.with(charge);
                never = self.budget.exceeded_by(&alone);
                let fits = self.budget.exceeded_by(&state.reserved.iter().copied().fold(alone, Spent::with)).is_none();
                state.reserved.extend(fits.then_some(charge));
                fits
            });
            match never {
                Some(limit) => return Err(limit),
                None if fits => return Ok(Some(Reservation(self, charge))),
                None => changes.changed().await.map_err(|error| error.to_string())?,
            }
        }
    }

    pub(crate) fn charge(&self, model: &Spec, usage: Usage, replayed: bool) {
        self.state.send_modify(|state| {
            state.spent = state.spent.with((usage, self.budget.cost_of(model, usage)));
            state.spent.replayed += u64::from(replayed);
        });
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.state.send_modify(|state| {
            if let Some(at) = state.reserved.iter().position(|charge| *charge == self.1) {
                state.reserved.swap_remove(at);
            }
        });
    }
}
