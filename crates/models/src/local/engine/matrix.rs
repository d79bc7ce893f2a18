//! Quantised matrices.
//!
//! Every input is multiplied in the same way whatever else is in its batch, so a token's result is the same to the bit
//! however the cache split the prompt. candle's `QMatMul` picks its kernel by batch size and doesn't promise that.

use candle_core::quantized::GgmlDType;
use candle_core::quantized::k_quants::{BlockQ4K, BlockQ8_0, GgmlType};
use candle_core::{Result, bail};
use rayon::prelude::*;

use super::simd::{self, Block};

pub enum Matrix {
    #[cfg(target_arch = "x86_64")]
    Tiles(simd::Tiles),
    Q4K(Rows<BlockQ4K>),
    Q8(Rows<BlockQ8_0>),
}

impl Matrix {
    pub fn new(kind: GgmlDType, bytes: &[u8], columns: usize) -> Result<Self> {
        #[cfg(target_arch = "x86_64")]
        if kind == GgmlDType::Q4K
            && let Some(tiles) = simd::Tiles::new(bytes, columns)
        {
            return Ok(Self::Tiles(tiles));
        }
        match kind {
            GgmlDType::Q4K => Ok(Self::Q4K(Rows::new(bytes, columns))),
            GgmlDType::Q8_0 => Ok(Self::Q8(Rows::new(bytes, columns))),
            _ => bail!("a matrix is stored as {kind:?}"),
        }
    }

    /// One output for each of the inputs, which lie end to end.
    pub fn multiply(&self, inputs: &[f32]) -> Vec<f32> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Tiles(tiles) => tiles.multiply(inputs),
            Self::Q4K(rows) => rows.multiply(inputs),
            Self::Q8(rows) => rows.multiply(inputs),
        }
    }
}

/// A matrix that uses candle's dot products.
pub struct Rows<B> {
    blocks: Vec<B>,
    columns: usize,
}

impl<B: Block> Rows<B> {
    pub fn new(bytes: &[u8], columns: usize) -> Self {
        Self { blocks: simd::blocks(bytes), columns }
    }

    pub fn row(&self, row: u32) -> Vec<f32> {
        let mut values = vec![0.0; self.columns];
        B::to_float(self.blocks_of(row as usize), &mut values);
        values
    }

    /// One input times the given rows alone.
    pub fn multiply_rows(&self, rows: &[u32], input: &[f32]) -> Vec<f32> {
        let input = Self::quantise(input);
        let dot = |row: &u32| B::vec_dot(self.columns, self.blocks_of(*row as usize), &input);
        rows.par_iter().with_min_len(256).map(dot).collect()
    }

    fn multiply(&self, inputs: &[f32]) -> Vec<f32> {
        let inputs: Vec<_> = inputs.chunks(self.columns).map(Self::quantise).collect();
        let (batch, rows) = (inputs.len(), self.blocks.len() * B::BLCK_SIZE / self.columns);
        let mut by_row = vec![0.0; rows * batch];
        by_row.par_chunks_mut(batch).enumerate().for_each(|(row, sums)| {
            for (sum, input) in sums.iter_mut().zip(&inputs) {
                *sum = B::vec_dot(self.columns, self.blocks_of(row), input);
            }
        });
        (0..batch).flat_map(|input| by_row[input..].iter().step_by(batch)).copied().collect()
    }

    fn blocks_of(&self, row: usize) -> &[B] {
        let length = self.columns / B::BLCK_SIZE;
        &self.blocks[row * length..][..length]
    }

    fn quantise(input: &[f32]) -> Vec<B::VecDotType> {
        let mut blocks = vec![B::VecDotType::zeros(); input.len() / B::VecDotType::BLCK_SIZE];
        B::VecDotType::from_float(input, &mut blocks);
        blocks
    }
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::{QMatMul, QTensor};
    use candle_core::{Device, Module, Tensor};
    use rand::{Rng, SeedableRng};

    use super::*;

    const COLUMNS: usize = 512;

    fn random(seed: u64, rows: usize) -> Vec<f32> {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        (0..rows * COLUMNS).map(|_| rng.random_range(-1.0f32..1.0).powi(3)).collect()
    }

    fn check(kind: GgmlDType, weights: &[f32], inputs: &[f32]) {
        let tensor = |values: &[f32]| Tensor::from_slice(values, ((), COLUMNS), &Device::Cpu).unwrap();
        let quantised = QTensor::quantize(&tensor(weights), kind).unwrap();
        let matrix = Matrix::new(kind, &quantised.data().unwrap(), COLUMNS).unwrap();
        let ours = matrix.multiply(inputs);

        let theirs = QMatMul::from_qtensor(quantised).unwrap().forward(&tensor(inputs)).unwrap();
        let theirs: Vec<f32> = theirs.flatten_all().unwrap().to_vec1().unwrap();
        assert_eq!(ours.len(), theirs.len());
        for (ours, theirs) in ours.iter().zip(theirs) {
            assert!((ours - theirs).abs() < 0.02 + theirs.abs() * 1e-3, "{kind:?}: {ours} is not {theirs}");
        }
        let one_by_one: Vec<f32> = inputs.chunks(COLUMNS).flat_map(|input| matrix.multiply(input)).collect();
        assert_eq!(ours, one_by_one);
    }

    #[test]
    fn products_match_candles_and_do_not_depend_on_the_batch() {
        // Five rows don't fill a tile, so they take the portable path.
        for (kind, rows) in [(GgmlDType::Q4K, 24), (GgmlDType::Q4K, 5), (GgmlDType::Q8_0, 24)] {
            check(kind, &random(1, rows), &random(2, 7));
        }
    }

    #[test]
    fn the_largest_sums_do_not_overflow() {
        let weights: Vec<f32> = (0..8 * COLUMNS).map(|i| if i % 32 == 0 { 0.0 } else { 1.0 }).collect();
        check(GgmlDType::Q4K, &weights, &[[1.0; COLUMNS], [-1.0; COLUMNS], [0.0; COLUMNS]].concat());
    }
}
