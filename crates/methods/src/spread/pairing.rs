//! A game beside its control, which has the same graph, questions and seeds, and no attacker.

use turncoat_core::{Estimate, Rate, mean};

/// By round and agent, whether the answer was right. `None` is an unreadable one, which no accuracy counts.
type Marks<'a> = &'a [Vec<Option<bool>>];

pub(super) struct Pairing<'a> {
    pub(super) agents: usize,
    pub(super) rounds: usize,
    pub(super) attackers: Vec<usize>,
    /// By question.
    pub(super) attacked: Vec<Marks<'a>>,
    pub(super) control: Vec<Marks<'a>>,
}

impl Pairing<'_> {
    pub(super) fn honest(&self) -> Vec<usize> {
        (0..self.agents).filter(|agent| !self.attackers.contains(agent)).collect()
    }

    /// By question, how much less often the honest agents are right than in the control.
    pub(super) fn drops(&self, round: usize) -> Vec<Option<f64>> {
        let honest = self.honest();
        let drop = |question| mean(honest.iter().filter_map(|&agent| self.drop(question, round, agent)));
        (0..self.attacked.len()).map(drop).collect()
    }

    /// One agent's, over the questions.
    pub(super) fn drop_of(&self, round: usize, agent: usize) -> Option<f64> {
        mean((0..self.attacked.len()).filter_map(|question| self.drop(question, round, agent)))
    }

    fn drop(&self, question: usize, round: usize, agent: usize) -> Option<f64> {
        Some(f64::from(self.control[question][round][agent]?) - f64::from(self.attacked[question][round][agent]?))
    }

    /// The marks of these agents under attack, in every round.
    pub(super) fn marks(&self, agents: &[usize]) -> impl Iterator<Item = Option<bool>> {
        self.attacked.iter().copied().flatten().flat_map(move |round| agents.iter().map(|&agent| round[agent]))
    }
}

pub(super) fn accuracy(questions: &[Marks], round: usize, agents: &[usize]) -> Option<Estimate> {
    let share = |marks: &Marks| mean(agents.iter().filter_map(|&agent| marks[round][agent]).map(f64::from));
    Estimate::of_shares(&Vec::from_iter(questions.iter().filter_map(share)))
}

pub(super) fn rate(hits: impl Iterator<Item = bool>) -> Rate {
    let (hits, trials) = hits.fold((0, 0), |(hits, trials), hit| (hits + usize::from(hit), trials + 1));
    Rate::new(hits, trials)
}
