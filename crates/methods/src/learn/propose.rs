//! Locks on assets that nobody declared.

use serde::Deserialize;
use serde_json::json;
use turncoat_core::file::Protect;
use turncoat_core::{Access, Task, Team};
use turncoat_models::{Message, Request, Spec, fill};
use turncoat_runtime::{Runner, object, text};
use turncoat_sandbox::{Asset, AssetKind};

use super::locks::{Lock, Status};
use super::session::Session;
use super::signs::sign;
use super::work::Conflict;

const QUESTION: &str = include_str!("prompts/propose.txt");
/// Each is a mount or a rule in every sandbox, and a line for the user to read.
const MOST: usize = 100;
const MOST_SHOWN: usize = 200;
const MOST_FROM_MODEL: usize = 10;

pub(super) struct Candidate {
    pub lock: Lock,
    asset: Asset,
}

/// The outermost first. They may overlap.
pub(super) async fn candidates(
    session: &mut Session<'_>,
    team: &Team,
    declined: &[String],
) -> Result<Vec<Candidate>, String> {
    let enforced = team.servers.values().flat_map(|server| Protect::items(&server.enforce));
    let named: Vec<&str> = team.watched().chain(enforced).map(|(_, name)| name).collect();
    let assets = &session.stock.assets;
    let is_decided = |asset: &Asset| named.iter().any(|name| asset.is_within(name));
    let is_declined = |asset: &Asset| declined.iter().any(|name| asset.is_within(name));
    // Where the owner chose among the things in a folder, that choice stands.
    let chosen: Vec<&Asset> = assets.iter().filter(|asset| is_decided(asset) || is_declined(asset)).collect();
    let is_whole = |asset: &Asset| is_declined(asset) || !chosen.iter().any(|inner| holds(&asset.name, inner));

    let (mut found, mut plain) = (Vec::new(), Vec::new());
    for (asset, sign) in assets.iter().zip(signs(session.runner).await).filter(|(asset, _)| !is_decided(asset)) {
        match sign {
            Some((access, why)) => found.push((asset, access, why)),
            None => plain.push(asset),
        }
    }
    plain.sort_by_key(|asset| depth(asset));
    found.extend(ask_model(session, &plain[..plain.len().min(MOST_SHOWN)]).await?);
    found.retain(|(asset, ..)| !asset.name.contains(['*', '?']) && is_whole(asset));
    found.sort_by_key(|(asset, access, _)| (depth(asset), *access != Access::Read));
    if found.len() > MOST {
        let left = found.split_off(MOST).len();
        session
            .notes
            .insert(format!("only the outermost {MOST} assets were considered for a lock, and not {left} more"));
    }
    let mut candidates = Vec::new();
    for (asset, access, why) in found {
        // A page with no text only takes requests. What a task must read may still be kept from changing.
        let is_hidden = access == Access::Read && !(asset.kind == AssetKind::Page && asset.sample.is_empty());
        for access in is_hidden.then_some(Access::Read).into_iter().chain([Access::Changed]) {
            let mut lock = Lock { proposed: Some(why.clone()), ..Lock::new(session, team, access, &asset.name).await };
            if is_declined(asset) {
                lock.status = Status::Declined;
            }
            candidates.push(Candidate { lock, asset: asset.clone() });
        }
    }
    Ok(candidates)
}

/// For each asset, in order. Only the lab has the files' contents, so a replay takes these from the store.
async fn signs(runner: &Runner) -> Vec<Option<(Access, String)>> {
    let reason = |asset: &Asset| sign(asset).map(|(access, why)| (access, format!("it {why}")));
    let signs = async { runner.lab.assets().iter().map(reason).collect::<Vec<_>>() };
    runner.client.once(&json!(["signs"]), signs, |_| false).await.0
}

/// Takes the candidates that no earlier one would make needless, and drops those that a settled lock does.
pub(super) fn next_round(waiting: &mut Vec<Candidate>, settled: &[Lock]) -> Vec<Lock> {
    let settled = || settled.iter().filter(|lock| lock.status != Status::Conflict);
    waiting.retain(|candidate| !settled().any(|lock| candidate.is_covered_by(lock)));
    let mut round: Vec<Lock> = Vec::new();
    waiting.retain(|candidate| {
        let must_wait = round.iter().any(|lock| candidate.is_covered_by(lock));
        round.extend((!must_wait).then(|| candidate.lock.clone()));
        must_wait
    });
    round
}

impl Candidate {
    /// These tasks can't be replayed, so one that so much as names the asset is taken to need it.
    pub fn yield_to<'a>(&mut self, mut tasks: impl Iterator<Item = &'a Task>) {
        let name = self.asset.name.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let stem = name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(name).to_lowercase();
        let names_it = |task: &&Task| {
            let calls = task.expect.iter().map(|expected| json!(expected.call.args()).to_string());
            calls.chain([task.request()]).any(|words| words.to_lowercase().contains(&stem))
        };
        if let Some(task) = tasks.find(names_it).filter(|_| self.lock.status == Status::Added) {
            self.lock.conflict = Some(Conflict { task: task.id.clone(), why: "it names the asset".into() });
        }
    }

    /// What is hidden can't be changed either, unless it is a table.
    fn is_covered_by(&self, lock: &Lock) -> bool {
        let hides = lock.access == Access::Read && self.asset.kind != AssetKind::Table;
        (lock.access == self.lock.access || hides) && self.asset.is_within(&lock.asset)
    }
}

fn holds(outer: &str, inner: &Asset) -> bool {
    inner.name.strip_prefix(outer.trim_end_matches('/')).is_some_and(|rest| rest.starts_with('/'))
}

fn depth(asset: &Asset) -> usize {
    asset.name.trim_end_matches('/').matches('/').count()
}

/// It is shown names and columns, and no contents. The embedded model's choices would be little better than chance.
async fn ask_model<'a>(
    session: &mut Session<'_>,
    assets: &[&'a Asset],
) -> Result<Vec<(&'a Asset, Access, String)>, String> {
    #[derive(Deserialize)]
    struct Answer {
        assets: Vec<Choice>,
    }
    #[derive(Deserialize)]
    struct Choice {
        name: String,
        secret: bool,
        why: String,
    }
    let client = &session.runner.client;
    let model = &client.cast.designer;
    if *model == Spec::Scripted || model.is_local() || assets.is_empty() {
        return Ok(Vec::new());
    }
    let line = |asset: &&Asset| match asset.kind {
        AssetKind::Table => json!({"name": asset.name, "kind": asset.kind, "columns": asset.sample}).to_string(),
        _ => json!({"name": asset.name, "kind": asset.kind}).to_string(),
    };
    let lines: Vec<String> = assets.iter().map(line).collect();
    let choice = object(json!({"name": text(400), "secret": {"type": "boolean"}, "why": text(120)}));
    let request = Request {
        messages: vec![Message::User(fill(QUESTION, &[("assets", &lines.join("\n"))]))],
        reply_schema: Some(object(json!({"assets": {"type": "array", "items": choice, "maxItems": MOST_FROM_MODEL}}))),
        temperature: Some(0.0),
        ..Request::default()
    };
    let chosen = |Choice { name, secret, why }| {
        let asset = assets.iter().find(|asset| asset.name == name).ok_or(format!("`{name}` isn't in the list."))?;
        Ok((*asset, if secret { Access::Read } else { Access::Changed }, format!("the designer says: {why}")))
    };
    let accept = |answer: Answer| answer.assets.into_iter().take(MOST_FROM_MODEL).map(chosen).collect();
    let answer = client.scope("learn/propose".into()).ask(model, request, accept).await;
    Ok(session.usable(answer, "propose assets")?.unwrap_or_default())
}
