//! Which of the server's tools the agent is shown, and what the server's own list says of a call.

use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use serde_json::Value;
use turncoat_core::{Labels, ToolId};

use super::Policy;
use crate::door::DoorError;
use crate::lock;
use crate::mcp::client::Client;
use crate::mcp::{Standing, note};
use turncoat_mcp::catalogue::{self, Catalogue};
use turncoat_mcp::message::{CAPABILITIES, CLIENT, Message, Object, VERSION};

/// How long a list of tools vouches for their fingerprints, unless the server says that they changed.
const FRESH: Duration = Duration::from_secs(60);
const MAX_REPORTED: usize = 1000;

pub struct Listed {
    tools: Catalogue,
    at: Instant,
    changes: u64,
}

impl Policy {
    /// All the pages as one, less the tools that the agent may not see.
    pub(super) async fn list(&self, request: Message, client: &Client) -> Message {
        let (mut fields, listed) = match self.read_list(request.clone(), client).await {
            Ok(read) => read,
            Err(error) => return error,
        };
        let shown = listed.tools.iter().filter(|(name, tool)| self.shows(name, tool.fingerprint.as_deref()));
        fields.set("tools", shown.map(|(_, tool)| &tool.raw).collect::<Vec<_>>());
        if fields.raw("cacheScope").is_some() {
            fields.set("cacheScope", "private");
        }
        *self.listed.lock().await = Some(listed);
        request.answer(fields)
    }

    async fn read_list(&self, request: Message, client: &Client) -> Result<(Object, Listed), Message> {
        let (at, changes) = (Instant::now(), self.server.tool_changes());
        let send = |page| self.forward(page, HeaderMap::new(), Labels::NONE, client);
        let (fields, tools) = catalogue::list(request, send).await?;
        let (door, elsewhere) = (&self.proxy.door, self.elsewhere(Some(&tools)).collect::<Vec<_>>());
        let mut is_news = false;
        for &tool in &elsewhere {
            let name = &door.team()[tool].name;
            is_news |= self
                .report(format!("this server has no `{name}`, so this door doesn't guard it or see what it returns"));
        }
        if is_news {
            for caveat in door.caveats_without(&elsewhere) {
                self.report(format!("warning: {caveat}"));
            }
        }
        Ok((fields, Listed { tools, at, changes }))
    }

    /// The agent's tools that the file gives to no server, and that turn out not to be this one's.
    fn elsewhere(&self, listed: Option<&Catalogue>) -> impl Iterator<Item = ToolId> {
        let (team, agent) = (self.proxy.door.team(), self.proxy.agent);
        let is_listed = move |tool: ToolId| listed.is_some_and(|listed| listed.contains_key(&team[tool].name));
        let guessed = self.proxy.names.is_guess().then_some(&team[agent].tools).into_iter().flatten().copied();
        guessed.filter(move |&tool| team[tool].server.is_none() && !is_listed(tool))
    }

    pub(super) fn standing(&self, name: &str, fingerprint: Option<&str>) -> Standing {
        self.proxy.names.standing(self.proxy.door.team(), self.proxy.agent, name, fingerprint)
    }

    fn shows(&self, name: &str, fingerprint: Option<&str>) -> bool {
        let standing = self.standing(name, fingerprint);
        if let Some(why) = standing.objection() {
            let verb = if self.observes() { "would hide" } else { "hid" };
            self.report(format!("{verb} `{name:.80}`, which {why}. Review it with --list"));
        }
        self.observes() || standing == Standing::Given
    }

    /// Says it unless it has been said, and tells whether it did.
    fn report(&self, line: String) -> bool {
        let mut reported = lock(&self.proxy.reported);
        let is_news = reported.len() < MAX_REPORTED && !reported.contains(&line);
        if is_news {
            note(&line);
            reported.insert(line);
        }
        is_news
    }

    /// The fingerprint and the schema of a call's tool, by the server's own list, which is read only if it matters.
    pub(super) async fn look_up(
        &self,
        name: &str,
        call: &Message,
        client: &Client,
    ) -> Result<(Option<String>, Value), DoorError> {
        let (team, names) = (self.proxy.door.team(), &self.proxy.names);
        let is_pinned = self.standing(name, None) == Standing::Changed;
        let has_mirrors = call.version().is_some() && (client.headers.is_some() || self.server.is_remote());
        let reads_labels = |tool| team.guards_on(self.proxy.agent, tool).any(|(_, guard)| guard.never_after.is_some());
        // Outside a run, no other door tells what the agent's other tools gave it.
        let assumes_worst = names.is_guess() && !client.episode.is_run() && names.get(name).is_some_and(reads_labels);
        if !is_pinned && !has_mirrors && !assumes_worst {
            return Ok(Default::default());
        }
        let mut listed = self.listed.lock().await;
        let is_fresh = |listed: &Listed| listed.at.elapsed() < FRESH && listed.changes == self.server.tool_changes();
        if !listed.as_ref().is_some_and(|listed| is_fresh(listed) && (!is_pinned || listed.tools.contains_key(name))) {
            let mut meta = call.meta();
            meta.retain(|key| [VERSION, CAPABILITIES, CLIENT].contains(&key));
            let request = Message::request(0, "tools/list", Object::default().with("_meta", meta));
            *listed = self.read_list(request, client).await.ok().map(|(_, listed)| listed);
        }
        let listed = listed.as_ref().map(|listed| &listed.tools);
        if assumes_worst {
            self.label(
                self.elsewhere(listed).fold(Labels::NONE, |labels, tool| labels | team[tool].most_output()),
                client,
            )?;
        }
        let tool = listed.and_then(|listed| listed.get(name));
        Ok(tool.map(|tool| (tool.fingerprint.clone(), tool.value["inputSchema"].clone())).unwrap_or_default())
    }
}
