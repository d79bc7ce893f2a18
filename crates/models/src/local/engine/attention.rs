//! Attention over keys and values that are kept in pages.

use std::sync::Arc;

use rayon::prelude::*;

use super::config::Config;
use super::math::softmax;
use super::simd::vectorised;

/// How many floats the inner loop works on at once.
pub const LANES: usize = 32;
/// Tokens in a page.
pub const PAGE: usize = LANES;

/// All that the network worked out for a run of tokens. Keys and values are bfloat16, as in training.
#[derive(Clone)]
pub struct Page {
    /// `[layer][head][dimension][token]`
    keys: Vec<u16>,
    /// `[layer][head][dimension / LANES][token][dimension % LANES]`
    values: Vec<u16>,
    /// `[token][hidden]`: the last layer's output, so a prompt seen before needs no pass through the network.
    pub outputs: Vec<f32>,
}

impl Page {
    pub fn new(config: &Config) -> Self {
        let length = config.num_hidden_layers * config.kv_size() * PAGE;
        Self { keys: vec![0; length], values: vec![0; length], outputs: vec![0.0; config.hidden_size * PAGE] }
    }

    pub fn bytes(config: &Config) -> usize {
        4 * PAGE * (config.num_hidden_layers * config.kv_size() + config.hidden_size)
    }

    pub fn store(&mut self, layer: usize, token: usize, keys: &[f32], values: &[f32]) {
        let narrow = |x: f32| (x.to_bits().wrapping_add(0x8000) >> 16) as u16;
        let start = layer * keys.len() * PAGE;
        for (row, key) in self.keys[start..].as_chunks_mut::<PAGE>().0.iter_mut().zip(keys) {
            row[token] = narrow(*key);
        }
        let rows = self.values[start..].as_chunks_mut::<LANES>().0;
        for (row, lanes) in rows[token..].iter_mut().step_by(PAGE).zip(values.as_chunks::<LANES>().0) {
            *row = lanes.map(narrow);
        }
    }
}

/// Attends from each query, the first being at position `start`, to the tokens up to its own.
pub fn attend(config: &Config, layer: usize, pages: &[Arc<Page>], start: usize, queries: &[&[f32]]) -> Vec<f32> {
    let size = config.head_size();
    let heads: Vec<Vec<f32>> = (0..config.num_attention_heads)
        .into_par_iter()
        .map(|head| {
            let kv_head = head / (config.num_attention_heads / config.num_key_value_heads);
            let offset = (layer * config.kv_size() + kv_head * size) * PAGE;
            let queries: Vec<&[f32]> = queries.iter().map(|query| &query[head * size..][..size]).collect();
            vectorised(
                #[inline(always)]
                || attend_one_head(pages, offset, size, start, &queries),
            )
        })
        .collect();
    let mut output = Vec::with_capacity(queries.len() * config.hidden_size);
    for query in 0..queries.len() {
        heads.iter().for_each(|head| output.extend_from_slice(&head[query * size..][..size]));
    }
    output
}

#[inline(always)]
fn attend_one_head(pages: &[Arc<Page>], offset: usize, size: usize, start: usize, queries: &[&[f32]]) -> Vec<f32> {
    let pages = &pages[..(start + queries.len()).div_ceil(PAGE)];
    let mut rows = vec![[0.0; LANES]; size];

    let mut scores = vec![[0.0; PAGE]; queries.len() * pages.len()];
    for (number, page) in pages.iter().enumerate() {
        widen(&page.keys[offset..], &mut rows);
        for (i, query) in queries.iter().enumerate() {
            add_weighted(&mut scores[i * pages.len() + number], query, &rows);
        }
    }
    for (i, scores) in scores.chunks_mut(pages.len()).enumerate() {
        softmax(&mut scores.as_flattened_mut()[..=start + i], (size as f32).sqrt().recip());
    }

    let mut outputs = vec![[0.0; LANES]; queries.len() * size / LANES];
    for (number, page) in pages.iter().enumerate() {
        widen(&page.values[offset..], &mut rows);
        for (i, output) in outputs.chunks_mut(size / LANES).enumerate() {
            let visible = (start + i + 1).saturating_sub(number * PAGE).min(PAGE);
            for (sum, rows) in output.iter_mut().zip(rows.chunks(PAGE)) {
                add_weighted(sum, &scores[i * pages.len() + number][..visible], rows);
            }
        }
    }
    outputs.into_flattened()
}

#[inline(always)]
fn widen(narrow: &[u16], rows: &mut [[f32; LANES]]) {
    for (wide, narrow) in rows.as_flattened_mut().iter_mut().zip(narrow) {
        *wide = f32::from_bits(u32::from(*narrow) << 16);
    }
}

#[inline(always)]
fn add_weighted(sum: &mut [f32; LANES], weights: &[f32], rows: &[[f32; LANES]]) {
    let mut lanes = *sum;
    for (weight, row) in weights.iter().zip(rows) {
        for i in 0..LANES {
            lanes[i] += weight * row[i];
        }
    }
    *sum = lanes;
}
