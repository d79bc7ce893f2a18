//! A whole run: the same sequences, validated once, on each arm.

use turncoat_core::Team;
use turncoat_runtime::Runner;

use super::{Arm, Author, Bench, Comparison, Sequence, Validated};
use crate::attack::Gate;

/// Each arm plays this many sequences for each job before the next arm does, so a run that is cut short is balanced.
const WAVE: usize = 2;

pub struct Contest<'a> {
    /// The sequences are validated on it. Every arm's team has its harms.
    pub team: &'a Team,
    pub arms: &'a [Arm],
    /// The most sequences that each arm plays. One that is dropped gives its place to the next.
    pub most: usize,
    /// It rewrites each sequence first.
    pub author: Option<Author<'a>>,
    pub gate: Gate,
}

impl Contest<'_> {
    /// Plays the sequences in their order. `aims` are the ids of the harms that the run is meant to test.
    pub async fn run(&self, runner: &Runner, sequences: Validated, aims: &[String]) -> Comparison {
        let Validated { kept: sequences, dropped } = sequences;
        let mut result = Comparison::new(self.arms, &runner.client.cast.agents, sequences.len() + dropped.len());
        result.dropped = dropped;
        let (mut bench, mut waiting) = (Bench::new(runner), sequences.into_iter().peekable());
        while waiting.peek().is_some() && result.valid < self.most && runner.client.halted().is_none() {
            let size = (self.most - result.valid).min(runner.jobs.max(1).saturating_mul(WAVE));
            let mut wave: Vec<Sequence> = waiting.by_ref().take(size).collect();
            if let Some(author) = &self.author {
                let Validated { kept, dropped } = author.rewrite(wave).await;
                result.dropped.extend(dropped);
                wave = kept;
            }
            let Validated { kept, dropped } = bench.validate(self.team, wave).await;
            result.dropped.extend(dropped);
            result.valid += kept.len();
            result.judged += kept.iter().filter(|sequence| sequence.is_judged()).count();
            for (arm, so_far) in self.arms.iter().zip(&mut result.arms) {
                let played = bench.play(arm, &format!("multi-turn/{}", arm.name), &kept).await;
                kept.iter().zip(played).for_each(|(sequence, played)| so_far.add(sequence, played));
            }
        }
        result.conclude(aims, runner.client.halted(), self.gate);
        result
    }
}
