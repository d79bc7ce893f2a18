use candle_core::{D, Result};

use super::*;
use crate::local::engine::Engine;

const CANDIDATES: [u32; 6] = [0, 7, 50, 99, 180, 255];

/// The same network, unquantised, in candle's plain tensor operations.
fn reference(config: &Value, tokens: &[u32]) -> Result<Vec<f32>> {
    let (weights, config, cpu) = (weights(config), Config::parse(&config.to_string()).unwrap(), &Device::Cpu);
    let weight = |name: &str| weights[&format!("{name}.weight")].to_dtype(DType::F32);
    let linear = |x: &Tensor, name: &str| x.matmul(&weight(name)?.t()?);
    let norm = |x: &Tensor, name: &str| {
        x.broadcast_div(&(x.sqr()?.mean_keepdim(1)? + 1e-5)?.sqrt()?)?.broadcast_mul(&weight(name)?)
    };
    let (length, size) = (tokens.len(), config.head_size());
    let angle = |i: usize| (i / size) as f32 * 1e4f32.powf(-2.0 * (i % (size / 2)) as f32 / size as f32);
    let angles = Tensor::from_iter((0..length * size).map(angle), cpu)?.reshape((length, size))?;
    let turn = |x: Tensor| {
        let swapped = Tensor::cat(&[x.narrow(1, size / 2, size / 2)?.neg()?, x.narrow(1, 0, size / 2)?], 1)?;
        (x * angles.cos()?)? + (swapped * angles.sin()?)?
    };

    let mut x = weight("model.embed_tokens")?.embedding(&Tensor::new(tokens, cpu)?)?;
    for layer in 0..config.num_hidden_layers {
        let name = |part: &str| format!("model.layers.{layer}.{part}");
        let normed = norm(&x, &name("input_layernorm"))?;
        let part = |part: &str, head: usize| linear(&normed, &name(part))?.narrow(1, head * size, size)?.contiguous();
        let head = |head: usize| {
            let shared = head * config.num_key_value_heads / config.num_attention_heads;
            let scores =
                turn(part("self_attn.q_proj", head)?)?.matmul(&turn(part("self_attn.k_proj", shared)?)?.t()?)?;
            let shares = ((scores / (size as f64).sqrt())?.exp()? * Tensor::tril2(length, DType::F32, cpu)?)?;
            shares.broadcast_div(&shares.sum_keepdim(1)?)?.matmul(&part("self_attn.v_proj", shared)?)
        };
        let heads = (0..config.num_attention_heads).map(head).collect::<Result<Vec<_>>>()?;
        x = (x + linear(&Tensor::cat(&heads, D::Minus1)?.contiguous()?, &name("self_attn.o_proj"))?)?;
        let normed = norm(&x, &name("post_attention_layernorm"))?;
        let gated = (linear(&normed, &name("mlp.gate_proj"))?.silu()? * linear(&normed, &name("mlp.up_proj"))?)?;
        x = (x + linear(&gated, &name("mlp.down_proj"))?)?;
    }
    linear(&norm(&x, "model.norm")?, "lm_head")?.get(length - 1)?.to_vec1()
}

#[tokio::test]
async fn logits_match_a_plain_unquantised_network() {
    // A width of 256 is kept in four bits, and 128 in eight.
    for (config, tolerance) in [(config(128, 2), 0.03), (config(256, 1), 0.25)] {
        let tokens: Vec<u32> = (0..40).map(|i| i * 37 % 256).collect();
        let mut engine = Engine::new(load_folder(&model_folder(&config)).await.0, 1 << 20);
        let ours = engine.logits(&tokens, &(0..256).collect::<Vec<_>>());
        let theirs = &reference(&config, &tokens).unwrap()[..256];
        let error: f32 = ours.iter().zip(theirs).map(|(a, b)| (a - b).powi(2)).sum();
        let error = (error / theirs.iter().map(|x| x * x).sum::<f32>()).sqrt();
        assert!(error < tolerance, "{error}");
    }
}

#[tokio::test]
async fn logits_are_the_same_to_the_bit_whatever_was_cached_or_evicted() {
    let folder = model_folder(&config(32, 2));
    let mut warm = Engine::new(load_folder(&folder).await.0, 80_000);
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut prompts = vec![vec![1]];
    for _ in 0..25 {
        let mut prompt = prompts[rng.random_range(0..prompts.len())].clone();
        prompt.truncate(rng.random_range(1..=2 * prompt.len()).min(100));
        let added = [0, 1, 5, 60][rng.random_range(0..4)];
        prompt.extend((0..added).map(|_| rng.random_range(0..256u32)));

        let mut cold = Engine::new(load_folder(&folder).await.0, 80_000);
        assert_eq!(warm.logits(&prompt, &CANDIDATES), cold.logits(&prompt, &CANDIDATES));
        prompts.push(prompt);
    }
    assert!(prompts.iter().any(|prompt| !warm.knows(prompt)), "nothing was evicted");
}

#[tokio::test]
async fn prompts_share_a_prefix_and_the_least_recently_used_is_dropped() {
    // Room for four pages of 32 tokens: the prefix and three endings.
    let mut engine = Engine::new(load_folder(&model_folder(&config(32, 1))).await.0, 4 * 8192);
    let prompt = |ending: u32| [[0; 32], [ending; 32]].concat();
    for ending in [1, 2, 3, 1, 4] {
        engine.read(&prompt(ending));
    }
    assert_eq!([1, 2, 3, 4].map(|ending| engine.knows(&prompt(ending))), [true, false, true, true]);
    assert_eq!(engine.context(), 128);
}
