//! Downloads from the Hugging Face hub.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use reqwest::header::{ETAG, RANGE};
use reqwest::{Client, RequestBuilder, StatusCode};

use super::{Failure, Places, digest};

pub struct Hub<'a> {
    client: Client,
    places: &'a Places,
    repo: &'a str,
}

impl<'a> Hub<'a> {
    pub fn new(places: &'a Places, repo: &'a str) -> Result<Self, Failure> {
        // A mirror may fetch the whole file before it sends the first byte.
        let builder = Client::builder().connect_timeout(Duration::from_secs(20)).read_timeout(Duration::from_secs(300));
        Ok(Self { client: builder.no_gzip().build()?, places, repo })
    }

    /// Puts `file` in `folder`, whole or not at all. False if the repository has no such file.
    pub async fn download(
        &self,
        file: &str,
        folder: &Path,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<bool, Failure> {
        let response = self.get(file).send().await.map_err(reqwest::Error::without_url)?;
        let mut response = match response.status() {
            StatusCode::OK => response,
            StatusCode::NOT_FOUND => return Ok(false),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                return Err(format!("the hub answered {status}: the name is wrong, or the model needs HF_TOKEN").into());
            }
            status => return Err(format!("the hub answered {status}").into()),
        };

        // Naming the partial file after the version keeps two versions from being joined.
        let (version, total) = (response.headers().get(ETAG).cloned(), response.content_length());
        let partial = folder.join(format!("{file}.{}.part", digest(&(&version, total))));
        let mut output = OpenOptions::new().create(true).append(true).open(&partial)?;
        let mut done = output.metadata()?.len();
        if done > 0 && version.is_some() && Some(done) <= total {
            if Some(done) == total {
                fs::rename(partial, folder.join(file))?;
                return Ok(true);
            }
            let rest = self.get(file).header(RANGE, format!("bytes={done}-")).send().await;
            let rest = rest.map_err(reqwest::Error::without_url)?;
            if rest.status() == StatusCode::PARTIAL_CONTENT && rest.headers().get(ETAG) == version.as_ref() {
                response = rest;
            }
        }
        if response.status() == StatusCode::OK {
            done = 0;
            fs::write(&partial, [])?;
        }

        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            output.write_all(&chunk)?;
            done += chunk.len() as u64;
            progress(done, total.unwrap_or(done));
        }
        if total.is_some_and(|total| total != done) {
            return Err(format!("{file} stopped after {done} bytes").into());
        }
        output.sync_all()?;
        fs::rename(partial, folder.join(file))?;
        Ok(true)
    }

    fn get(&self, file: &str) -> RequestBuilder {
        let endpoint = self.places.endpoint.trim_end_matches('/');
        let request = self.client.get(format!("{endpoint}/{}/resolve/main/{file}", self.repo));
        // reqwest drops the token when it is redirected to another host.
        match &self.places.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }
}
