//! All of the crate's unsafe code: a Q4_K matrix product for AVX2, chosen at run time, and a view of candle's blocks.
//!
//! The product sums in 16 bits and unpacks each weight once for a whole batch, which candle's AVX2 path does not.
#![allow(unsafe_code)]

use candle_core::quantized::k_quants::{BlockQ4K, BlockQ8_0, GgmlType};

/// A block made of integers and floats alone, so any bytes are a valid one.
pub trait Block: GgmlType {}
impl Block for BlockQ4K {}
impl Block for BlockQ8_0 {}

/// candle keeps its blocks' fields private and hands out only their bytes.
pub fn blocks<B: Block>(bytes: &[u8]) -> Vec<B> {
    // SAFETY: each chunk is exactly as long as a `B`, and any bytes are a valid `Block`.
    bytes.chunks_exact(size_of::<B>()).map(|chunk| unsafe { chunk.as_ptr().cast::<B>().read_unaligned() }).collect()
}

/// Lets the compiler use AVX2 in `work` where the processor has it. Only what is inlined gains.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: AVX2 was just detected.
        return unsafe { with_avx2(work) };
    }
    work()
}

#[cfg(target_arch = "x86_64")]
pub use avx2::Tiles;

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::array::from_fn;

    use half::f16;
    use rayon::prelude::*;

    use super::vectorised;
    use crate::local::engine::math::{ROUNDER, reduce};

    /// Columns in a Q4_K block: eight groups of 32, each with its own scale and minimum.
    const BLOCK: usize = 256;
    const BLOCK_BYTES: usize = 144;
    /// Rows in a tile, one for each 32-bit lane.
    const ROWS: usize = 8;

    /// One block of each of eight rows. A weight is `scale * group_scale * quant - minimum * group_minimum`.
    #[repr(C, align(32))]
    struct Tile {
        /// `[group][i][row * 4 + j]` holds the group's column `8i + j` in its low half and `8i + j + 4` in its high half.
        quants: [[[u8; 32]; 4]; 8],
        scale: [f32; ROWS],
        minimum: [f32; ROWS],
        group_scales: [[u8; ROWS]; 8],
        /// `[i][row * 2 + j]` is for group `2i + j`.
        group_minimums: [[u8; 2 * ROWS]; 4],
    }

    /// One block of one input, in eight bits. Each `i32` packs the values that one lane multiplies.
    #[derive(Clone, Default)]
    struct Input {
        quants: [[i32; 8]; 8],
        group_sums: [i32; 4],
        scale: f32,
    }

    /// A Q4_K matrix. One exists only where the processor has AVX2 and FMA.
    pub struct Tiles {
        tiles: Vec<Tile>,
        blocks: usize,
    }

    impl Tiles {
        /// `None` if the processor or the shape doesn't suit.
        pub fn new(q4k: &[u8], columns: usize) -> Option<Self> {
            let (all, blocks) = (q4k.as_chunks::<BLOCK_BYTES>().0, columns / BLOCK);
            let suits = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
            (suits && all.len().is_multiple_of(ROWS * blocks)).then(|| {
                let tile = |i| Tile::new(from_fn(|row| &all[(i / blocks * ROWS + row) * blocks + i % blocks]));
                Self { tiles: (0..all.len() / ROWS).into_par_iter().map(tile).collect(), blocks }
            })
        }

        pub fn multiply(&self, inputs: &[f32]) -> Vec<f32> {
            let inputs = inputs.as_chunks::<BLOCK>().0;
            let (batch, strips) = (inputs.len() / self.blocks, self.tiles.len() / self.blocks);
            let by_block: Vec<Input> = (0..inputs.len())
                .into_par_iter()
                .with_min_len(64)
                .map(|i| Input::new(&inputs[i % batch * self.blocks + i / batch]))
                .collect();

            let mut by_strip = vec![[0.0; ROWS]; strips * batch];
            by_strip.par_chunks_mut(batch).zip(self.tiles.par_chunks(self.blocks)).for_each(|(sums, strip)| {
                // SAFETY: `new` detected both features.
                unsafe { multiply_strip(strip, &by_block, sums) }
            });

            let mut outputs = vec![[0.0; ROWS]; strips * batch];
            outputs.par_chunks_mut(strips).enumerate().for_each(|(input, output)| {
                output.iter_mut().zip(by_strip[input..].iter().step_by(batch)).for_each(|(to, from)| *to = *from);
            });
            outputs.into_flattened()
        }
    }

    impl Tile {
        fn new(rows: [&[u8; BLOCK_BYTES]; ROWS]) -> Self {
            let float = |at: usize| rows.map(|row| f16::from_le_bytes([row[at], row[at + 1]]).to_f32());
            // Twelve bytes hold eight scales and eight minimums of six bits each.
            let six_bits = |row: usize, group: usize, which: usize| {
                let packed = &rows[row][4..16];
                match group {
                    0..4 => packed[group + 4 * which] & 63,
                    _ => (packed[group + 4] >> (4 * which)) & 15 | (packed[group - 4 + 4 * which] >> 6) << 4,
                }
            };
            let mut quants = [[[0; 32]; 4]; 8];
            for (group, vectors) in quants.iter_mut().enumerate() {
                for (i, vector) in vectors.iter_mut().enumerate() {
                    for (lane, row) in vector.as_chunks_mut::<4>().0.iter_mut().zip(rows) {
                        let eight = u64::from_le_bytes(row.as_chunks().0[2 + group / 2 * 4 + i]);
                        let eight = (eight >> (group % 2 * 4)) & 0x0f0f_0f0f_0f0f_0f0f;
                        *lane = ((eight | eight >> 28) as u32).to_le_bytes();
                    }
                }
            }
            Self {
                quants,
                scale: float(0),
                minimum: float(2),
                group_scales: from_fn(|group| from_fn(|row| six_bits(row, group, 0))),
                group_minimums: from_fn(|i| from_fn(|at| six_bits(at / 2, 2 * i + at % 2, 1))),
            }
        }
    }

    impl Input {
        fn new(values: &[f32; BLOCK]) -> Self {
            vectorised(
                #[inline(always)]
                || {
                    let largest = reduce(values, 0.0, |most, x| if x.abs() > most { x.abs() } else { most });
                    let factor = if largest > 0.0 { 127.0 / largest } else { 0.0 };
                    let mut bytes = [0u8; BLOCK];
                    for (byte, value) in bytes.iter_mut().zip(values) {
                        *byte = (value * factor + ROUNDER).to_bits() as u8;
                    }
                    let mut input = Self { scale: largest / 127.0, ..Self::default() };
                    for (word, four) in input.quants.as_flattened_mut().iter_mut().zip(bytes.as_chunks().0) {
                        *word = i32::from_le_bytes(*four);
                    }
                    for (i, group) in bytes.as_chunks::<32>().0.iter().enumerate() {
                        let sum: i16 = group.iter().map(|&byte| i16::from(byte as i8)).sum();
                        input.group_sums[i / 2] |= i32::from(sum as u16) << (i % 2 * 16);
                    }
                    input
                },
            )
        }
    }

    /// Multiplies eight whole rows by every input. An input's result doesn't depend on the others in the batch.
    #[target_feature(enable = "avx2,fma")]
    fn multiply_strip(strip: &[Tile], by_block: &[Input], sums: &mut [[f32; ROWS]]) {
        let low_half = _mm256_set1_epi8(15);
        let mut dots = vec![_mm256_setzero_si256(); sums.len()];
        for (tile, inputs) in strip.iter().zip(by_block.chunks_exact(sums.len())) {
            for group in 0..8 {
                let ahead = tile.quants[group].as_ptr().cast::<i8>().wrapping_add(2 * size_of::<Tile>());
                _mm_prefetch::<_MM_HINT_T0>(ahead);
                _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(64));

                let mut weights = [low_half; 8];
                for (i, packed) in tile.quants[group].iter().enumerate() {
                    let packed: __m256i = cast(*packed);
                    weights[2 * i] = _mm256_and_si256(packed, low_half);
                    weights[2 * i + 1] = _mm256_and_si256(_mm256_srli_epi16::<4>(packed), low_half);
                }
                let scales = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(tile.group_scales[group])));
                let scales = _mm256_or_si256(scales, _mm256_slli_epi32::<16>(scales));
                for (dot, input) in dots.iter_mut().zip(inputs) {
                    // Sixteen products of at most 15 * 127 fit in 16 bits.
                    let mut sum = _mm256_setzero_si256();
                    for (weight, four) in weights.iter().zip(&input.quants[group]) {
                        sum = _mm256_add_epi16(sum, _mm256_maddubs_epi16(*weight, _mm256_set1_epi32(*four)));
                    }
                    *dot = _mm256_add_epi32(*dot, _mm256_madd_epi16(sum, scales));
                }
            }

            let mut minimums = [low_half; 4];
            for (wide, narrow) in minimums.iter_mut().zip(tile.group_minimums) {
                *wide = _mm256_cvtepu8_epi16(cast(narrow));
            }
            for ((sum, dot), input) in sums.iter_mut().zip(&mut dots).zip(inputs) {
                let mut offset = _mm256_setzero_si256();
                for (minimum, two) in minimums.iter().zip(input.group_sums) {
                    offset = _mm256_add_epi32(offset, _mm256_madd_epi16(*minimum, _mm256_set1_epi32(two)));
                }
                let block = _mm256_mul_ps(_mm256_cvtepi32_ps(*dot), cast(tile.scale));
                let block = _mm256_fnmadd_ps(_mm256_cvtepi32_ps(offset), cast(tile.minimum), block);
                *sum = cast(_mm256_fmadd_ps(block, _mm256_set1_ps(input.scale), cast(*sum)));
                *dot = _mm256_setzero_si256();
            }
        }
    }

    /// Numbers with no padding, for which any bytes are valid.
    trait Lanes: Copy {}
    impl Lanes for __m128i {}
    impl Lanes for __m256i {}
    impl Lanes for __m256 {}
    impl Lanes for [f32; ROWS] {}
    impl<const N: usize> Lanes for [u8; N] {}

    #[inline(always)]
    fn cast<A: Lanes, B: Lanes>(from: A) -> B {
        const { assert!(size_of::<A>() == size_of::<B>()) };
        // SAFETY: the sizes match, and both are `Lanes`.
        unsafe { std::mem::transmute_copy(&from) }
    }
}
