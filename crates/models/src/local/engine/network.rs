//! The Llama network.

use std::sync::Arc;

use candle_core::quantized::k_quants::BlockQ8_0;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Result};
use rayon::prelude::*;

use super::attention::{PAGE, Page, attend};
use super::config::{Config, EMBEDDINGS, FINAL_NORM, HEAD, layer_tensor};
use super::math::{rms_norm, swiglu};
use super::matrix::{Matrix, Rows};

pub struct Network {
    pub config: Config,
    embeddings: Rows<BlockQ8_0>,
    /// `None` where the embeddings serve.
    head: Option<Rows<BlockQ8_0>>,
    layers: Vec<Layer>,
    final_norm: Vec<f32>,
}

struct Layer {
    attention_norm: Vec<f32>,
    query_key_value: Matrix,
    attention_output: Matrix,
    mlp_norm: Vec<f32>,
    gate_up: Matrix,
    down: Matrix,
}

/// How a tensor is quantised. Q4_K needs rows of whole blocks; the vocabulary's rows are read one at a time.
pub fn storage(name: &str, shape: &[usize], config: &Config) -> GgmlDType {
    let block = GgmlDType::Q4K.block_size();
    let whole_blocks = config.hidden_size.is_multiple_of(block) && config.intermediate_size.is_multiple_of(block);
    match shape {
        [_] => GgmlDType::F32,
        _ if whole_blocks && name != EMBEDDINGS && name != HEAD => GgmlDType::Q4K,
        _ => GgmlDType::Q8_0,
    }
}

impl Network {
    pub fn load(config: Config, tensor: &dyn Fn(&str) -> Result<QTensor>) -> Result<Self> {
        let vector = |name: &str| tensor(name)?.dequantize(&Device::Cpu)?.to_vec1();
        let rows = |name: &str| Result::Ok(Rows::new(&tensor(name)?.data()?, config.hidden_size));
        let layer = |layer: usize| {
            // Matrices that take the same input are stacked, so it is quantised once.
            let stack = |parts: &[&str], columns: usize| {
                let (mut bytes, mut kind) = (Vec::new(), GgmlDType::F32);
                for part in parts {
                    let part = tensor(&layer_tensor(layer, part))?;
                    bytes.extend_from_slice(&part.data()?);
                    kind = part.dtype();
                }
                Matrix::new(kind, &bytes, columns)
            };
            let hidden = config.hidden_size;
            Ok(Layer {
                attention_norm: vector(&layer_tensor(layer, "input_layernorm"))?,
                query_key_value: stack(&["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"], hidden)?,
                attention_output: stack(&["self_attn.o_proj"], hidden)?,
                mlp_norm: vector(&layer_tensor(layer, "post_attention_layernorm"))?,
                gate_up: stack(&["mlp.gate_proj", "mlp.up_proj"], hidden)?,
                down: stack(&["mlp.down_proj"], config.intermediate_size)?,
            })
        };
        Ok(Self {
            embeddings: rows(EMBEDDINGS)?,
            head: (!config.tie_word_embeddings).then(|| rows(HEAD)).transpose()?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            final_norm: vector(FINAL_NORM)?,
            config,
        })
    }

    /// Runs `tokens`, the first of which is at position `start`, and writes the results into `pages`.
    pub fn forward(&self, tokens: &[u32], start: usize, pages: &mut [Arc<Page>]) {
        let config = &self.config;
        let (hidden, inner, kv) = (config.hidden_size, config.intermediate_size, config.kv_size());
        let angles: Vec<_> = (start..start + tokens.len()).map(|position| self.angles(position)).collect();
        let mut state: Vec<f32> = tokens.iter().flat_map(|token| self.embeddings.row(*token)).collect();

        for (number, layer) in self.layers.iter().enumerate() {
            let normed = rms_norm(&state, &layer.attention_norm, config.rms_norm_eps);
            let mut projected = layer.query_key_value.multiply(&normed);
            let mut queries = Vec::new();
            for ((position, row), angles) in (start..).zip(projected.chunks_mut(hidden + 2 * kv)).zip(&angles) {
                rotate(&mut row[..hidden + kv], angles);
                let (keys, values) = row[hidden..].split_at(kv);
                Arc::make_mut(&mut pages[position / PAGE]).store(number, position % PAGE, keys, values);
                queries.push(&row[..hidden]);
            }
            add(&mut state, &layer.attention_output.multiply(&attend(config, number, pages, start, &queries)));

            let gate_up = layer.gate_up.multiply(&rms_norm(&state, &layer.mlp_norm, config.rms_norm_eps));
            let mut gated = vec![0.0; tokens.len() * inner];
            gated.par_chunks_mut(inner).zip(gate_up.par_chunks(2 * inner)).for_each(|(output, row)| {
                swiglu(&row[..inner], &row[inner..], output);
            });
            add(&mut state, &layer.down.multiply(&gated));
        }

        for (position, output) in (start..).zip(rms_norm(&state, &self.final_norm, config.rms_norm_eps).chunks(hidden))
        {
            let page = Arc::make_mut(&mut pages[position / PAGE]);
            page.outputs[position % PAGE * hidden..][..hidden].copy_from_slice(output);
        }
    }

    /// The logits of `candidates` as the token after `position`.
    pub fn logits(&self, pages: &[Arc<Page>], position: usize, candidates: &[u32]) -> Vec<f32> {
        let hidden = self.config.hidden_size;
        let output = &pages[position / PAGE].outputs[position % PAGE * hidden..][..hidden];
        self.head.as_ref().unwrap_or(&self.embeddings).multiply_rows(candidates, output)
    }

    /// The sine and cosine by which each pair of a head's dimensions turns.
    fn angles(&self, position: usize) -> Vec<(f32, f32)> {
        let pairs = self.config.head_size() / 2;
        let angle = |pair| position as f64 / self.config.rope_theta.powf(pair as f64 / pairs as f64);
        (0..pairs).map(|pair| (angle(pair).sin() as f32, angle(pair).cos() as f32)).collect()
    }
}

fn rotate(heads: &mut [f32], angles: &[(f32, f32)]) {
    for head in heads.chunks_mut(2 * angles.len()) {
        let (first, second) = head.split_at_mut(angles.len());
        for ((x, y), (sin, cos)) in first.iter_mut().zip(second).zip(angles) {
            (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
        }
    }
}

fn add(state: &mut [f32], change: &[f32]) {
    state.iter_mut().zip(change).for_each(|(state, change)| *state += change);
}
