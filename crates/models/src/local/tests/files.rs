use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::*;
use crate::ModelError;

const REPO: &str = "owner/tiny";

/// A hub on loopback. It is written by hand because wiremock can't break a reply off.
#[derive(Default)]
struct Hub {
    break_off: bool,
    ignore_ranges: bool,
    version: u32,
    /// The head of each request for the weights.
    asked: Vec<String>,
}

struct Setting {
    hub: Arc<Mutex<Hub>>,
    model: TempDir,
    places: Places,
}

impl Setting {
    async fn new() -> Self {
        let (model, hub) = (model_folder(&config(32, 1)), Arc::new(Mutex::new(Hub::default())));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let places = places(&model.path().join("cache"), &format!("http://{}/", listener.local_addr().unwrap()));
        let (folder, served) = (model.path().to_owned(), hub.clone());
        tokio::spawn(async move {
            loop {
                let (mut stream, mut head) = (BufReader::new(listener.accept().await.unwrap().0), String::new());
                while stream.read_line(&mut head).await.unwrap() > 2 {}
                let response = served.lock().unwrap().respond(&folder, &head);
                stream.write_all(&response).await.ok();
            }
        });
        Self { hub, model, places }
    }

    async fn load(&self) -> Result<(), ModelError> {
        load(REPO, &self.places, &Options::default()).await.map(drop)
    }

    async fn load_as_folder(&self) -> Result<(), ModelError> {
        load(self.model.path().to_str().unwrap(), &self.places, &Options::default()).await.map(drop)
    }

    fn quantised(&self) -> std::path::PathBuf {
        self.places.cache.join("owner--tiny/quantised-1.gguf")
    }
}

impl Hub {
    fn respond(&mut self, folder: &Path, head: &str) -> Vec<u8> {
        let file = head.split(' ').nth(1).unwrap().strip_prefix("/owner/tiny/resolve/main/").unwrap_or("none");
        let Ok(bytes) = fs::read(folder.join(file)) else {
            return b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n".into();
        };
        let range = head.split_once("range: bytes=").filter(|_| !self.ignore_ranges);
        let start: usize = range.map_or(0, |(_, rest)| rest.split('-').next().unwrap().parse().unwrap());
        let (status, length, version) = (if start > 0 { 206 } else { 200 }, bytes.len() - start, self.version);
        let mut body = &bytes[start..];
        if file.ends_with(".safetensors") {
            self.asked.push(head.into());
            if std::mem::take(&mut self.break_off) {
                body = &body[..5000];
            }
        }
        let head =
            format!("HTTP/1.1 {status} OK\r\ncontent-length: {length}\r\netag: {version}\r\nconnection: close\r\n\r\n");
        [head.as_bytes(), body].concat()
    }
}

#[tokio::test]
async fn a_model_is_downloaded_once_and_then_opens_without_the_hub() {
    let mut setting = Setting::new().await;
    setting.places.token = Some("hf_test".into());
    let finished = Arc::new(Mutex::new(Vec::new()));
    let steps = finished.clone();
    let progress = Arc::new(move |progress: crate::Progress| {
        steps.lock().unwrap().extend((progress.done_bytes == progress.total_bytes).then(|| progress.step.to_owned()));
    });
    let options = Options { progress, ..Options::default() };

    let (first, second) = tokio::join!(load(REPO, &setting.places, &options), load(REPO, &setting.places, &options));
    assert!(first.is_ok() && second.is_ok());
    assert_eq!(*finished.lock().unwrap(), ["Downloading owner/tiny", "Quantising owner/tiny"]);
    assert!(setting.hub.lock().unwrap().asked[0].contains("authorization: Bearer hf_test"));
    assert!(!setting.places.cache.join("owner--tiny/download").exists());

    setting.places.endpoint = "nowhere".into();
    assert_eq!(setting.load().await, Ok(()));
}

#[tokio::test]
async fn a_broken_off_download_resumes_or_restarts_and_ends_with_the_same_file() {
    let clean = Setting::new().await;
    clean.load().await.unwrap();
    for (ignore_ranges, version, asks_for_the_rest) in [(false, 0, true), (true, 0, true), (false, 1, false)] {
        let setting = Setting::new().await;
        setting.hub.lock().unwrap().break_off = true;
        assert!(matches!(setting.load().await, Err(ModelError::Fatal(message)) if message.contains("run again")));
        assert!(!setting.quantised().exists());

        *setting.hub.lock().unwrap() = Hub { ignore_ranges, version, ..Hub::default() };
        setting.load().await.unwrap();
        assert_eq!(setting.hub.lock().unwrap().asked.last().unwrap().contains("bytes=5000-"), asks_for_the_rest);
        assert!(fs::read(setting.quantised()).unwrap() == fs::read(clean.quantised()).unwrap());
    }
}

#[tokio::test]
async fn weights_in_several_files_are_joined() {
    let setting = Setting::new().await;
    fs::remove_file(setting.model.path().join("model.safetensors")).unwrap();
    let mut index = Map::new();
    for (name, tensor) in weights(&config(32, 1)) {
        tensor.save_safetensors(&name, setting.model.path().join(format!("{name}.safetensors"))).unwrap();
        index.insert(name.clone(), json!(format!("{name}.safetensors")));
    }
    let path = setting.model.path().join("model.safetensors.index.json");
    fs::write(&path, json!({"weight_map": index}).to_string()).unwrap();
    assert_eq!(setting.load().await, Ok(()));

    fs::write(&path, json!({"weight_map": {"a": "../a"}}).to_string()).unwrap();
    assert!(setting.load_as_folder().await.unwrap_err().to_string().contains("outside the model"));
}

#[tokio::test]
async fn an_unsuitable_model_is_refused_before_its_weights_are_downloaded() {
    let cases = [
        ("config.json", "\"llama\"", "\"qwen2\"", "model_type is \"qwen2\""),
        ("config.json", "{", "{\"rope_scaling\": {},", "rope_scaling"),
        ("config.json", "\"num_key_value_heads\":1", "\"num_key_value_heads\":0", "heads"),
        ("tokenizer.json", "<|im_end|>", "<|eot|>", "ChatML"),
    ];
    for (file, from, to, expected) in cases {
        let setting = Setting::new().await;
        let path = setting.model.path().join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(from, to)).unwrap();
        assert!(matches!(setting.load().await, Err(ModelError::Setup(message)) if message.contains(expected)));
        assert!(setting.hub.lock().unwrap().asked.is_empty());
    }
}

#[tokio::test]
async fn a_wrong_name_is_a_set_up_error() {
    let setting = Setting::new().await;
    for (source, expected) in
        [("owner/other", "no config.json"), ("../no-such-folder", "neither"), ("a/b/c", "neither")]
    {
        let error = load(source, &setting.places, &Options::default()).await.err();
        assert!(matches!(error, Some(ModelError::Setup(message)) if message.contains(expected)), "{source}");
    }
}

#[tokio::test]
async fn cut_off_files_are_named_and_never_used() {
    let setting = Setting::new().await;
    let cut = |path: &Path| fs::File::options().write(true).open(path).unwrap().set_len(30_000).unwrap();
    setting.load().await.unwrap();
    cut(&setting.quantised());
    assert!(matches!(setting.load().await, Err(ModelError::Fatal(message)) if message.contains("delete")));

    setting.load_as_folder().await.unwrap();
    cut(&setting.model.path().join("model.safetensors"));
    assert!(setting.load_as_folder().await.unwrap_err().to_string().contains("model.safetensors can't be read"));
}
