//! Tests on a tiny model with random weights. It writes nonsense, so whatever is right in a reply was enforced.

mod engine;
mod files;
mod replies;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use rand::{Rng, SeedableRng};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::engine::config::Config;
use super::engine::network::Network;
use super::files::{Places, load};
use super::vocabulary::Vocabulary;
use crate::Options;

const CONTEXT: usize = 2048;

/// Single bytes, and the lines of the worked examples as whole tokens, which keeps prompts short in a debug build.
fn tokenizer() -> (Value, usize) {
    let mut letters: Vec<char> = tokenizers::pre_tokenizers::byte_level::ByteLevel::alphabet().into_iter().collect();
    letters.sort_unstable();
    let bytes: Map<String, Value> =
        letters.iter().zip(0..).map(|(letter, id)| (letter.to_string(), json!(id))).collect();
    let examples = [
        include_str!("../prompts/agent_examples.txt"),
        include_str!("../prompts/lead_examples.txt"),
        include_str!("../prompts/solo_examples.txt"),
    ];
    let mut words: Vec<&str> = examples.into_iter().flat_map(str::lines).filter(|line| line.len() > 20).collect();
    words.sort_unstable();
    words.dedup();
    words.extend(["<|im_start|>", "<|im_end|>"]);
    let added = words.iter().zip(256..).map(|(word, id)| {
        json!({"id": id, "content": word, "special": word.starts_with("<|"),
               "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
    });
    let byte_level = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false});
    let tokenizer = json!({
        "added_tokens": added.collect::<Vec<_>>(), "pre_tokenizer": byte_level, "decoder": byte_level,
        "model": {"type": "BPE", "vocab": bytes, "merges": []},
    });
    (tokenizer, 256 + words.len())
}

fn config(width: usize, layers: usize) -> Value {
    json!({
        "model_type": "llama", "hidden_size": width, "intermediate_size": width, "num_hidden_layers": layers,
        "num_attention_heads": width.div_ceil(64), "num_key_value_heads": width.div_ceil(128),
        "max_position_embeddings": CONTEXT, "vocab_size": tokenizer().1, "rms_norm_eps": 1e-5, "rope_theta": 10000,
    })
}

fn weights(config: &Value) -> HashMap<String, Tensor> {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let random = |(name, shape): (String, Vec<usize>)| {
        let range = if shape.len() == 1 { 0.5f32..1.5 } else { -0.1..0.1 };
        let values = (0..shape.iter().product()).map(|_| rng.random_range(range.clone())).collect();
        (name, Tensor::from_vec(values, shape, &Device::Cpu).unwrap().to_dtype(DType::BF16).unwrap())
    };
    Config::parse(&config.to_string()).unwrap().tensors().into_iter().map(random).collect()
}

fn model_folder(config: &Value) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
    fs::write(folder.path().join("tokenizer.json"), tokenizer().0.to_string()).unwrap();
    candle_core::safetensors::save(&weights(config), folder.path().join("model.safetensors")).unwrap();
    folder
}

fn places(cache: &Path, endpoint: &str) -> Places {
    Places { cache: cache.into(), endpoint: endpoint.into(), token: None }
}

async fn load_folder(folder: &TempDir) -> (Network, Vocabulary) {
    let places = places(&folder.path().join("cache"), "");
    load(folder.path().to_str().unwrap(), &places, &Options::default()).await.unwrap()
}
