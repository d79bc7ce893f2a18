//! A server's tools: all the pages of their list, and each one's fingerprint.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::message::{INTERNAL_ERROR, Kind, Message, Object};
use crate::{MAX_MESSAGE, note};

const MAX_PAGES: usize = 1000;

/// These say nothing to a model, and some servers vary them with the client.
const UNREVIEWED: [&str; 3] = ["_meta", "icons", "execution"];

pub struct Definition {
    /// `None` if the server lists differing tools under this name.
    pub fingerprint: Option<String>,
    /// What the fingerprint covers.
    pub value: Value,
    pub raw: Box<RawValue>,
}

/// By name, in the server's order.
pub type Catalogue = IndexMap<String, Definition>;

fn read(raw: Box<RawValue>) -> Option<(String, Definition)> {
    let mut fields: Object = serde_json::from_str(raw.get()).ok()?;
    fields.retain(|key| !UNREVIEWED.contains(&key));
    let text = serde_json::to_string(&fields).ok()?;
    // Text that a value can't hold, such as half a surrogate pair, is hashed as it stands.
    let value = serde_json::from_str(&text).unwrap_or(Value::String(text));
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    let digits: String = Sha256::digest(sorted.to_string()).iter().map(|byte| format!("{byte:02x}")).collect();
    Some((fields.get("name")?, Definition { fingerprint: Some(format!("sha256:{digits}")), value, raw }))
}

/// Follows a `tools/list` request to its last page. Gives that page's other fields and all the tools, or an error.
pub async fn list<F: Future<Output = Message>>(
    mut request: Message,
    send: impl Fn(Message) -> F,
) -> Result<(Object, Catalogue), Message> {
    let (mut tools, mut cursors, mut size) = (Catalogue::new(), HashSet::new(), 0);
    loop {
        let mut page = send(request.clone()).await;
        if page.kind == Kind::Error {
            return Err(page);
        }
        let cursor = page.body.get::<String>("nextCursor");
        let listed = page.body.get::<Vec<Box<RawValue>>>("tools").unwrap_or_default();
        size += listed.iter().map(|raw| raw.get().len()).chain(cursor.as_ref().map(String::len)).sum::<usize>();
        if size > MAX_MESSAGE || cursors.len() >= MAX_PAGES {
            let why = format!("the server's tools fill more than {MAX_PAGES} pages or {} MiB", MAX_MESSAGE >> 20);
            return Err(request.refuse(INTERNAL_ERROR, &format!("Turncoat: {why}.")));
        }
        for (name, tool) in listed.into_iter().filter_map(read) {
            match tools.get_mut(&name) {
                Some(first) => drop(first.fingerprint.take_if(|first| Some(&*first) != tool.fingerprint.as_ref())),
                None => drop(tools.insert(name, tool)),
            }
        }
        match cursor.filter(|cursor| !cursor.is_empty()) {
            Some(cursor) if cursors.insert(cursor.clone()) => request.body.set("cursor", cursor),
            stuck => {
                if stuck.is_some() {
                    note(&format!("the server's list repeats a cursor, so it ends after {} tools", tools.len()));
                }
                page.body.retain(|key| key != "nextCursor");
                return Ok((page.body, tools));
            }
        }
    }
}
