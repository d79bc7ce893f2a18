//! Finds a model's files, and keeps a quantised copy of them.

mod download;
mod quantise;

use std::error::Error;
use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use download::Hub;
use quantise::{CONFIG, Description, INDEX, TOKENIZER, WEIGHTS};

use super::engine::network::Network;
use super::vocabulary::Vocabulary;
use crate::{ModelError, Options, Progress};

type Failure = Box<dyn Error + Send + Sync>;

/// The number changes whenever the contents would.
const QUANTISED: &str = "quantised-1.gguf";

/// Where models come from and are kept.
pub struct Places {
    pub cache: PathBuf,
    pub endpoint: String,
    pub token: Option<String>,
}

impl Places {
    /// Follows the Hugging Face tools' variables.
    pub fn from_environment() -> Result<Self, ModelError> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let caches = variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
        let home = variable("HF_HOME").map(PathBuf::from).or_else(|| Some(caches?.join("huggingface")));
        let home = home.ok_or(ModelError::Setup("there is no home folder to keep the model in: set HF_HOME".into()))?;
        Ok(Self {
            cache: home.join("turncoat"),
            endpoint: variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()),
            token: variable("HF_TOKEN"),
        })
    }
}

pub async fn load(source: &str, places: &Places, options: &Options) -> Result<(Network, Vocabulary), ModelError> {
    let is_folder = Path::new(source).is_dir();
    let home = places.cache.join(if is_folder { folder_key(source)? } else { repo_key(source)? });
    let path = home.join(QUANTISED);
    if !path.exists() {
        let _lock = lock(&home).await.map_err(|error| unwritable(&home, &error))?;
        // Another process may have made it meanwhile.
        if !path.exists() {
            let downloads = home.join("download");
            if !is_folder {
                fetch(source, places, &downloads, options).await?;
            }
            let folder = if is_folder { source.into() } else { downloads.clone() };
            let progress = reporter(format!("Quantising {source}"), options);
            let quantised = blocking(move || quantise::quantise(&folder, &progress)).await;
            // The download is three times the size of the quantised copy, and if it is unusable it mustn't be reused.
            let discard_download = || fs::remove_dir_all(&downloads).ok();
            let quantised = quantised.map_err(|error| unsupported(source, &*error)).inspect_err(|_| {
                discard_download();
            })?;
            let path = path.clone();
            blocking(move || quantised.save(&path)).await.map_err(|error| unwritable(&home, &*error))?;
            discard_download();
        }
    }
    blocking(move || quantise::load(&path)).await.map_err(|error| {
        let error = explain(&*error);
        ModelError::Fatal(format!("the cached model is damaged ({error}): delete {} and run again", home.display()))
    })
}

async fn fetch(repo: &str, places: &Places, folder: &Path, options: &Options) -> Result<(), ModelError> {
    let failed = |error: Failure| {
        ModelError::Fatal(format!(
            "couldn't download {repo} to {}: {}. Check the connection, the free disk space and HF_ENDPOINT, then run \
             again to resume; or download it yourself and pass `--model local:<folder>`",
            folder.display(),
            explain(&*error),
        ))
    };
    fs::create_dir_all(folder).map_err(|error| unwritable(folder, &error))?;
    let hub = Hub::new(places, repo).map_err(failed)?;
    let missing = |file: &str| unsupported(repo, &*Failure::from(format!("the hub has no {file} under that name")));

    // The small files come first, so an unsuitable model is refused before its weights are downloaded.
    for file in [CONFIG, TOKENIZER] {
        if !hub.download(file, folder, &|_, _| ()).await.map_err(failed)? {
            return Err(missing(file));
        }
    }
    Description::read(folder).map_err(|error| unsupported(repo, &*error))?;

    let progress = reporter(format!("Downloading {repo}"), options);
    let get = async |file: &str| {
        Ok::<_, ModelError>(folder.join(file).exists() || hub.download(file, folder, &progress).await.map_err(failed)?)
    };
    if !get(WEIGHTS).await? {
        hub.download(INDEX, folder, &|_, _| ()).await.map_err(failed)?;
        for shard in quantise::shards(folder).map_err(|error| unsupported(repo, &*error))? {
            if !get(&shard).await? {
                return Err(missing(&shard));
            }
        }
    }
    Ok(())
}

fn repo_key(source: &str) -> Result<String, ModelError> {
    match source.split_once('/') {
        Some((owner, name)) if is_plain_name(owner) && is_plain_name(name) => Ok(format!("{owner}--{name}")),
        _ => Err(ModelError::Setup(format!("`{source}` is neither a folder nor a hub repository (`owner/name`)"))),
    }
}

/// Changes when the model's files do.
fn folder_key(source: &str) -> Result<String, ModelError> {
    let key = || {
        let folder = fs::canonicalize(source)?;
        let files = quantise::shards(&folder)?.into_iter().chain([CONFIG.into(), TOKENIZER.into()]);
        let stamp = |file| fs::metadata(folder.join(file)).ok().map(|data| (data.len(), data.modified().ok()));
        Ok(format!("folder-{}", digest(&(&folder, files.map(stamp).collect::<Vec<_>>()))))
    };
    key().map_err(|error: Failure| unsupported(source, &*error))
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn digest(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Held until the file is dropped or the process ends.
async fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join("lock"))?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(100)).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Failure> + Send + 'static) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await?
}

fn reporter(step: String, options: &Options) -> impl Fn(u64, u64) + Send + Sync + use<> {
    let progress = options.progress.clone();
    move |done_bytes, total_bytes| progress(Progress { step: &step, done_bytes, total_bytes })
}

fn unsupported(source: &str, error: &dyn Error) -> ModelError {
    ModelError::Setup(format!(
        "{source} can't be the embedded model: {}. Name a Llama-architecture ChatML model with safetensors weights, \
         such as HuggingFaceTB/SmolLM2-360M-Instruct, or serve this one and pass --base-url",
        explain(error)
    ))
}

fn unwritable(folder: &Path, error: &dyn Error) -> ModelError {
    let (folder, error) = (folder.display(), explain(error));
    ModelError::Fatal(format!("couldn't write the model to {folder}: {error}. Free some space, or set HF_HOME"))
}

/// The error and its causes, without the backtrace that candle may append.
fn explain(error: &dyn Error) -> String {
    let text = error.to_string();
    let line = text.lines().next().unwrap_or_default();
    error.source().map_or(line.into(), |cause| format!("{line}: {}", explain(cause)))
}
