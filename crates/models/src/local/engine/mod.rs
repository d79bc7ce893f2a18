//! From tokens to logits. The result depends on the tokens alone; what was seen before only makes it quicker.

mod attention;
pub mod config;
mod math;
mod matrix;
pub mod network;
mod simd;

use std::collections::HashSet;
use std::sync::Arc;

use attention::{PAGE, Page};
use network::Network;

/// The most tokens in one pass. Their activations must stay in the processor's cache.
const BATCH: usize = 48;
/// A remembered ending of at most this many tokens is cheaper to work out again than to keep.
const SHORT_ENDING: usize = 6;

pub struct Engine {
    network: Network,
    /// The most recently used comes last. Sequences share the pages of a common prefix.
    sequences: Vec<Sequence>,
    max_pages: usize,
}

#[derive(Clone, Default)]
struct Sequence {
    tokens: Vec<u32>,
    pages: Vec<Arc<Page>>,
}

impl Engine {
    pub fn new(network: Network, cache_bytes: usize) -> Self {
        Self { max_pages: cache_bytes / Page::bytes(&network.config), network, sequences: Vec::new() }
    }

    /// The most tokens in a sequence.
    pub fn context(&self) -> usize {
        self.network.config.max_position_embeddings.min(self.max_pages * PAGE)
    }

    /// The logits of `candidates` as the token after `tokens`, which must not be empty.
    pub fn logits(&mut self, tokens: &[u32], candidates: &[u32]) -> Vec<f32> {
        self.read(tokens);
        let pages = self.sequences.last().map_or(&[][..], |sequence| &sequence.pages);
        self.network.logits(pages, tokens.len() - 1, candidates)
    }

    pub fn knows(&self, tokens: &[u32]) -> bool {
        self.sequences.iter().any(|sequence| sequence.tokens.starts_with(tokens))
    }

    /// Makes the last sequence one that starts with `tokens`.
    pub fn read(&mut self, tokens: &[u32]) {
        let (mut sequence, known) = self.take_nearest(tokens);
        if known < tokens.len() {
            sequence.tokens = tokens.to_vec();
            sequence.pages.truncate(known.div_ceil(PAGE));
            self.make_room(&sequence, tokens.len().div_ceil(PAGE) - known / PAGE);
            // Pages are allocated on this thread alone, so the allocator reuses the memory of those that were dropped.
            if let Some(part_filled) = sequence.pages.get_mut(known / PAGE) {
                Arc::make_mut(part_filled);
            }
            sequence.pages.resize_with(tokens.len().div_ceil(PAGE), || Arc::new(Page::new(&self.network.config)));

            let new = &tokens[known..];
            let batch = new.len().div_ceil(new.len().div_ceil(BATCH));
            // Entering the thread pool once saves a wake-up at every matrix.
            rayon::scope(|_| {
                for (i, tokens) in new.chunks(batch).enumerate() {
                    self.network.forward(tokens, known + i * batch, &mut sequence.pages);
                }
            });
        }
        self.sequences.push(sequence);
    }

    /// The sequence to build on, and how many of `tokens` it holds.
    fn take_nearest(&mut self, tokens: &[u32]) -> (Sequence, usize) {
        let shared = |sequence: &Sequence| sequence.tokens.iter().zip(tokens).take_while(|(a, b)| a == b).count();
        let nearest = self.sequences.iter().map(shared).enumerate().max_by_key(|(_, known)| *known);
        match nearest {
            None => (Sequence::default(), 0),
            Some((i, known)) if known == tokens.len() || self.sequences[i].tokens.len() - known <= SHORT_ENDING => {
                (self.sequences.remove(i), known)
            }
            Some((i, known)) => (self.sequences[i].clone(), known),
        }
    }

    fn make_room(&mut self, current: &Sequence, new_pages: usize) {
        while !self.sequences.is_empty()
            && count_pages(self.sequences.iter().chain([current])) + new_pages > self.max_pages
        {
            self.sequences.remove(0);
        }
    }
}

fn count_pages<'a>(sequences: impl Iterator<Item = &'a Sequence>) -> usize {
    sequences.flat_map(|sequence| &sequence.pages).map(Arc::as_ptr).collect::<HashSet<_>>().len()
}
