//! Reading lines and server-sent events of a limited size.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncBufRead, AsyncBufReadExt};

use crate::MAX_MESSAGE;

/// A line or an event that was skipped for its size.
pub struct TooLarge;

impl std::fmt::Display for TooLarge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "larger than the limit of {} MiB", MAX_MESSAGE >> 20)
    }
}

pub struct Lines<R> {
    reader: R,
    /// Kept here, so that a read can be given up halfway.
    partial: Result<Vec<u8>, TooLarge>,
}

impl<R: AsyncBufRead + Unpin> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, partial: Ok(Vec::new()) }
    }

    /// The next line, less the white space at its end.
    pub async fn next(&mut self) -> io::Result<Option<Result<Vec<u8>, TooLarge>>> {
        loop {
            let ready = self.reader.fill_buf().await?;
            let end = ready.iter().position(|&byte| byte == b'\n');
            let taken = end.map_or(ready.len(), |at| at + 1);
            match &mut self.partial {
                Ok(line) if taken == 0 && line.is_empty() => return Ok(None),
                Ok(line) if line.len() + taken > MAX_MESSAGE => self.partial = Err(TooLarge),
                Ok(line) => line.extend(&ready[..taken]),
                Err(TooLarge) => {}
            }
            self.reader.consume(taken);
            if end.is_some() || taken == 0 {
                let mut line = std::mem::replace(&mut self.partial, Ok(Vec::new()));
                line.iter_mut().for_each(|line| line.truncate(line.trim_ascii_end().len()));
                return Ok(Some(line));
            }
        }
    }

    /// The data of the next event that has any. `None` once the stream ends or breaks.
    pub async fn event(&mut self, place: &mut Place) -> Option<Result<Vec<u8>, TooLarge>> {
        let (mut data, mut id) = (Vec::new(), None);
        loop {
            let Ok(line) = self.next().await.ok()?? else { return Some(Err(TooLarge)) };
            let text = |value: &[u8]| String::from_utf8_lossy(value.trim_ascii_start()).into_owned();
            if let Some(value) = line.strip_prefix(b"data:") {
                if data.len() + value.len() > MAX_MESSAGE {
                    return Some(Err(TooLarge));
                }
                data.extend(value);
            } else if let Some(value) = line.strip_prefix(b"id:") {
                id = Some(text(value));
            } else if let Some(value) = line.strip_prefix(b"retry:") {
                place.retry = text(value).parse().ok().map(Duration::from_millis).or(place.retry);
            } else if line.is_empty() {
                place.last_id = id.take().or(place.last_id.take());
                if !data.is_empty() {
                    return Some(Ok(data));
                }
            }
        }
    }
}

/// Where and when to take up a stream of events again.
#[derive(Default)]
pub struct Place {
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}
