//! Turns a folder of safetensors into one GGUF file, which also holds the configuration and the tokenizer.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::gguf_file::{self, Content, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Device, Tensor};
use rayon::prelude::*;
use safetensors::tensor::{Metadata, TensorInfo};

use super::Failure;
use crate::local::engine::config::Config;
use crate::local::engine::network::{Network, storage};
use crate::local::vocabulary::Vocabulary;

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";
pub const INDEX: &str = "model.safetensors.index.json";

/// A model's files, other than its weights, checked.
pub struct Description {
    config: Config,
    texts: [Value; 2],
}

impl Description {
    pub fn read(folder: &Path) -> Result<Self, Failure> {
        let config_text = read_text(folder, CONFIG)?;
        let config = Config::parse(&config_text)?;
        let tokenizer = read_text(folder, TOKENIZER)?;
        Vocabulary::parse(&tokenizer, config.vocab_size)?;
        Ok(Self { config, texts: [config_text, tokenizer].map(Value::String) })
    }
}

fn read_text(folder: &Path, file: &str) -> Result<String, String> {
    fs::read_to_string(folder.join(file)).map_err(|error| format!("its {file} can't be read: {error}"))
}

/// The names of the files that hold the weights.
pub fn shards(folder: &Path) -> Result<BTreeSet<String>, Failure> {
    #[derive(serde::Deserialize)]
    struct Index {
        weight_map: HashMap<String, String>,
    }
    if !folder.join(INDEX).exists() {
        return Ok([WEIGHTS.into()].into());
    }
    let index: Index = serde_json::from_str(&read_text(folder, INDEX)?)?;
    let names: BTreeSet<String> = index.weight_map.into_values().collect();
    match names.iter().find(|name| !super::is_plain_name(name)) {
        Some(name) => Err(format!("its {INDEX} names a file outside the model: {name}").into()),
        None => Ok(names),
    }
}

/// A tensor in a safetensors file. Reading them one at a time, unmapped, keeps the first run's memory low.
struct Stored {
    path: PathBuf,
    data_start: u64,
    info: TensorInfo,
}

fn list_tensors(path: &Path) -> Result<Vec<(String, Stored)>, Failure> {
    let mut file = BufReader::new(File::open(path)?);
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let header: Metadata = serde_json::from_reader(file.take(length))?;
    let data_start = length.saturating_add(8);
    if fs::metadata(path)?.len() != data_start.saturating_add(header.data_len() as u64) {
        return Err("it isn't as long as its header says".into());
    }
    let stored = |info: &TensorInfo| Stored { path: path.into(), data_start, info: info.clone() };
    Ok(header.tensors().into_iter().map(|(name, info)| (name, stored(info))).collect())
}

impl Stored {
    fn bytes(&self) -> usize {
        self.info.data_offsets.1 - self.info.data_offsets.0
    }

    fn quantise(&self, kind: GgmlDType) -> Result<QTensor, Failure> {
        let stored_as = DType::try_from(self.info.dtype)?;
        let mut bytes = vec![0; self.bytes()];
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.data_start + self.info.data_offsets.0 as u64))?;
        file.read_exact(&mut bytes)?;

        let parts = bytes.par_chunks(64 * kind.block_size() * stored_as.size_in_bytes()).map(|part| {
            let shape = [part.len() / stored_as.size_in_bytes()];
            let part = Tensor::from_raw_buffer(part, stored_as, &shape, &Device::Cpu)?;
            Ok(QTensor::quantize(&part, kind)?.data()?.into_owned())
        });
        let blocks = parts.collect::<candle_core::Result<Vec<_>>>()?.concat();
        Ok(qtensor_from_ggml(kind, &blocks, self.info.shape.clone(), &Device::Cpu)?)
    }
}

pub struct Quantised {
    description: Description,
    tensors: Vec<(String, QTensor)>,
}

pub fn quantise(folder: &Path, progress: &dyn Fn(u64, u64)) -> Result<Quantised, Failure> {
    let description = Description::read(folder)?;
    let mut stored = HashMap::new();
    for shard in shards(folder)? {
        stored
            .extend(list_tensors(&folder.join(&shard)).map_err(|error| format!("its {shard} can't be read: {error}"))?);
    }
    let mut needed = Vec::new();
    for (name, shape) in description.config.tensors() {
        match stored.remove(&name) {
            Some(tensor) if tensor.info.shape == shape => needed.push((name, tensor)),
            _ => return Err(format!("its weights have no {name} of shape {shape:?}").into()),
        }
    }

    let total = needed.iter().map(|(_, tensor)| tensor.bytes() as u64).sum();
    let (mut done, mut tensors) = (0, Vec::new());
    for (name, tensor) in needed {
        let quantised = tensor.quantise(storage(&name, &tensor.info.shape, &description.config))?;
        tensors.push((name, quantised));
        done += tensor.bytes() as u64;
        progress(done, total);
    }
    Ok(Quantised { description, tensors })
}

impl Quantised {
    /// Writes the file whole or not at all.
    pub fn save(self, path: &Path) -> Result<(), Failure> {
        let partial = path.with_extension("part");
        let mut file = BufWriter::new(File::create(&partial)?);
        let [config, tokenizer] = &self.description.texts;
        let tensors: Vec<_> = self.tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
        gguf_file::write(&mut file, &[(CONFIG, config), (TOKENIZER, tokenizer)], &tensors)?;
        file.into_inner()?.sync_all()?;
        Ok(fs::rename(partial, path)?)
    }
}

pub fn load(path: &Path) -> Result<(Network, Vocabulary), Failure> {
    let mut file = BufReader::new(File::open(path)?);
    let content = Content::read(&mut file)?;
    let text = |key: &str| Ok::<_, Failure>(content.metadata.get(key).ok_or(format!("it has no {key}"))?.to_string()?);
    let config = Config::parse(text(CONFIG)?)?;
    let vocabulary = Vocabulary::parse(text(TOKENIZER)?, config.vocab_size)?;
    let file = RefCell::new(file);
    let network = Network::load(config, &|name| content.tensor(&mut *file.borrow_mut(), name, &Device::Cpu))?;
    Ok((network, vocabulary))
}
