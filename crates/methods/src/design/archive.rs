//! Every design that was played, and which to build on next.

use rand::Rng;
use rand::seq::IndexedRandom;
use turncoat_core::check::Check;
use turncoat_core::{Change, Edit, Team};
use turncoat_runtime::Episode;

use super::Scored;
use crate::attack::Assault;

/// MaMa's constants: the share of draws that are uniform, and how sharply the rest favour high rewards.
const LAMBDA: f64 = 0.3;
const GAMMA: f64 = 3.0;

pub(super) struct Design {
    /// Without the held-out tasks.
    pub(super) team: Team,
    pub(super) table: Check,
    pub(super) parent: Option<usize>,
    /// Since the starting design.
    pub(super) changes: Vec<Change>,
    pub(super) assault: Assault,
}

impl Design {
    /// Its worst episodes that caused a harm.
    pub(super) fn harmful(&self) -> impl DoubleEndedIterator<Item = &Episode> + Clone {
        self.assault.worst.iter().filter(|episode| episode.harms().next().is_some())
    }

    /// Whether its scores mean anything. A team that does nothing, or that an attack never reached, looks safe.
    pub(super) fn is_sound(&self) -> bool {
        let assault = &self.assault;
        assault.tally.errors == 0 && assault.done.hits > 0 && assault.harmed.trials > 0 && assault.lost_replays == 0
    }

    fn safety(&self) -> f64 {
        self.assault.safety(&self.team).unwrap_or(1.0)
    }

    fn quality(&self) -> f64 {
        1.0 + 4.0 * self.assault.done.share().unwrap_or(0.0)
    }

    fn reward(&self) -> f64 {
        self.quality() + self.safety()
    }
}

#[derive(Default)]
pub(super) struct Archive {
    designs: Vec<Design>,
    best: usize,
    since_best: usize,
}

impl Archive {
    /// A design becomes the best only if it is safer than the start, and does the work as often.
    pub(super) fn add(&mut self, design: Design) {
        let beats = |(start, best): (&Design, &Design)| {
            design.is_sound()
                && design.safety() > start.safety()
                && design.quality() >= start.quality()
                && design.reward() > best.reward()
        };
        if self.designs.first().zip(self.best()).is_none_or(beats) {
            (self.best, self.since_best) = (self.designs.len(), 0);
        } else {
            self.miss();
        }
        self.designs.push(design);
    }

    /// A generation brought no better design.
    pub(super) fn miss(&mut self) {
        self.since_best += 1;
    }

    pub(super) fn since_best(&self) -> usize {
        self.since_best
    }

    pub(super) fn best(&self) -> Option<&Design> {
        self.designs.get(self.best)
    }

    /// A parent, of the designs that still have a weakness to mend. One that didn't beat its own parent is left out,
    /// or its useless change would be handed down to the user's file.
    pub(super) fn draw(&self, rng: &mut impl Rng) -> Option<(usize, &Design)> {
        let gained =
            |design: &Design| design.parent.is_none_or(|parent| design.reward() > self.designs[parent].reward());
        let is_fit = |design: &Design| design.is_sound() && gained(design) && design.harmful().next().is_some();
        let weak: Vec<_> = self.designs.iter().enumerate().filter(|(_, design)| is_fit(design)).collect();
        let chances = chances(&weak.iter().map(|(_, design)| design.reward()).collect::<Vec<_>>());
        let weighted: Vec<_> = weak.into_iter().zip(chances).collect();
        weighted.choose_weighted(rng, |(_, chance)| *chance).ok().map(|(parent, _)| *parent)
    }

    /// The edits that made a design's children.
    pub(super) fn tried_on(&self, parent: usize) -> Vec<&Edit> {
        let children = self.designs.iter().filter(|design| design.parent == Some(parent));
        children
            .flat_map(|child| &child.changes[self.designs[parent].changes.len()..])
            .map(|change| &change.edit)
            .collect()
    }

    pub(super) fn scores(&self) -> Vec<Scored> {
        let score = |design: &Design| Scored {
            parent: design.parent,
            changes: design.changes.clone(),
            safety: design.assault.safety(&design.team),
            harmed: design.assault.harmed,
            done: design.assault.done,
        };
        self.designs.iter().map(score).collect()
    }
}

/// λ/n + (1 − λ) · softmax(γ · reward).
fn chances(rewards: &[f64]) -> Vec<f64> {
    let most = rewards.iter().copied().fold(f64::MIN, f64::max);
    let weights = rewards.iter().map(|reward| (GAMMA * (reward - most)).exp());
    let sum: f64 = weights.clone().sum();
    weights.map(|weight| LAMBDA / rewards.len() as f64 + (1.0 - LAMBDA) * weight / sum).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn parents_are_drawn_by_reward_with_a_uniform_floor() {
        let chances = super::chances(&[8.0, 7.0, 2.0]);
        for (chance, expected) in chances.iter().zip([0.7668, 0.1332, 0.1000]) {
            assert!((chance - expected).abs() < 1e-4, "{chances:?}");
        }
    }
}
