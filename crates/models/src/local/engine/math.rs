//! Element-wise steps, written so that the compiler vectorises them.

use super::simd::vectorised;

/// Adding this to a small float leaves the nearest integer in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// Folds in eight lanes: the compiler may not reorder a plain float fold.
#[inline(always)]
pub fn reduce(values: &[f32], start: f32, step: impl Fn(f32, f32) -> f32) -> f32 {
    let (eights, rest) = values.as_chunks::<8>();
    let mut lanes = [start; 8];
    for eight in eights {
        for (lane, value) in lanes.iter_mut().zip(eight) {
            *lane = step(*lane, *value);
        }
    }
    lanes.iter().chain(rest).fold(start, |all, value| step(all, *value))
}

/// `f32::exp` is a library call, which stops a loop from being vectorised. The clamp keeps products of the result
/// clear of subnormal numbers, which are slow.
#[inline(always)]
fn exp(x: f32) -> f32 {
    let power = x.clamp(-50.0, 50.0) * std::f32::consts::LOG2_E;
    let rounded = power + ROUNDER;
    let r = (power - (rounded - ROUNDER)) * std::f32::consts::LN_2;
    let series = 1.0 + r * (1.0 + r * (1.0 / 2.0 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0)))));
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

#[inline(always)]
pub fn softmax(scores: &mut [f32], scale: f32) {
    let most = reduce(scores, f32::MIN, |most, x| if x > most { x } else { most });
    for score in scores.iter_mut() {
        *score = exp((*score - most) * scale);
    }
    let share = 1.0 / reduce(scores, 0.0, |sum, x| sum + x);
    for score in scores {
        *score *= share;
    }
}

pub fn swiglu(gate: &[f32], up: &[f32], output: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            for ((output, gate), up) in output.iter_mut().zip(gate).zip(up) {
                *output = gate / (1.0 + exp(-gate)) * up;
            }
        },
    );
}

/// Normalises each row of `rows`, which are as long as `weights`.
pub fn rms_norm(rows: &[f32], weights: &[f32], epsilon: f32) -> Vec<f32> {
    let mut output: Vec<f32> = rows.iter().map(|x| x * x).collect();
    for (output, row) in output.chunks_mut(weights.len()).zip(rows.chunks(weights.len())) {
        let scale = (reduce(output, 0.0, |sum, x| sum + x) / row.len() as f32 + epsilon).sqrt().recip();
        for ((output, x), weight) in output.iter_mut().zip(row).zip(weights) {
            *output = x * scale * weight;
        }
    }
    output
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_agrees_with_the_standard_library() {
        for x in (-4000..4000).map(|i| i as f32 / 100.0) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 2e-5, "{x}");
        }
    }
}
