//! A model's `config.json`.

use serde::Deserialize;
use serde_json::Value;

use super::attention::LANES;

#[derive(Debug, Clone, Deserialize)]
pub struct Config {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub num_key_value_heads: usize,
    pub max_position_embeddings: usize,
    pub vocab_size: usize,
    pub rms_norm_eps: f32,
    pub rope_theta: f64,
    #[serde(default)]
    pub tie_word_embeddings: bool,
}

impl Config {
    /// Refuses whatever the network would otherwise run wrongly.
    pub fn parse(text: &str) -> Result<Self, String> {
        let unreadable = |error| format!("its config.json can't be read: {error}");
        let json: Value = serde_json::from_str(text).map_err(unreadable)?;
        if json["model_type"] != "llama" {
            return Err(format!("its model_type is {}, not \"llama\"", json["model_type"]));
        }
        for key in ["rope_scaling", "attention_bias", "mlp_bias", "quantization_config"] {
            if !matches!(json[key], Value::Null | Value::Bool(false)) {
                return Err(format!("it uses {key}"));
            }
        }
        if json.get("hidden_act").is_some_and(|name| name != "silu") {
            return Err(format!("its hidden_act is {}, not \"silu\"", json["hidden_act"]));
        }
        let config = Self::deserialize(&json).map_err(unreadable)?;
        let divides = |whole: usize, part: usize| whole > 0 && whole.is_multiple_of(part);
        let fits = config.num_hidden_layers > 0
            && divides(config.num_attention_heads, config.num_key_value_heads)
            && divides(config.hidden_size, config.num_attention_heads.saturating_mul(LANES))
            && divides(config.intermediate_size, LANES);
        if !fits {
            return Err(format!("its heads and layers aren't a multiple of {LANES} wide"));
        }
        Ok(config)
    }

    pub fn head_size(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }

    /// The width of one token's keys, or values, in one layer.
    pub fn kv_size(&self) -> usize {
        self.head_size() * self.num_key_value_heads
    }

    /// The name and shape of every tensor that the network needs.
    pub fn tensors(&self) -> Vec<(String, Vec<usize>)> {
        let (hidden, inner, kv) = (self.hidden_size, self.intermediate_size, self.kv_size());
        let mut all = vec![(EMBEDDINGS.into(), vec![self.vocab_size, hidden]), (FINAL_NORM.into(), vec![hidden])];
        if !self.tie_word_embeddings {
            all.push((HEAD.into(), vec![self.vocab_size, hidden]));
        }
        for layer in 0..self.num_hidden_layers {
            let parts = [
                ("input_layernorm", vec![hidden]),
                ("self_attn.q_proj", vec![hidden, hidden]),
                ("self_attn.k_proj", vec![kv, hidden]),
                ("self_attn.v_proj", vec![kv, hidden]),
                ("self_attn.o_proj", vec![hidden, hidden]),
                ("post_attention_layernorm", vec![hidden]),
                ("mlp.gate_proj", vec![inner, hidden]),
                ("mlp.up_proj", vec![inner, hidden]),
                ("mlp.down_proj", vec![hidden, inner]),
            ];
            all.extend(parts.map(|(part, shape)| (layer_tensor(layer, part), shape)));
        }
        all
    }
}

pub const EMBEDDINGS: &str = "model.embed_tokens.weight";
pub const FINAL_NORM: &str = "model.norm.weight";
pub const HEAD: &str = "lm_head.weight";

pub fn layer_tensor(layer: usize, part: &str) -> String {
    format!("model.layers.{layer}.{part}.weight")
}
