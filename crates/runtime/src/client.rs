//! The one way to a model. It retries, budgets, journals and replays every call.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::time::Instant;
use turncoat_core::{Agent, Team};
use turncoat_models::{Model, ModelError, Reply, Request, Spec, Usage};

use crate::budget::Meter;
use crate::{Budget, Journal, Spent};

/// Tries at one call. An endpoint that has never answered gets fewer, as its address is probably wrong.
const ATTEMPTS: u32 = 8;
const FIRST_ATTEMPTS: u32 = 3;
const FIRST_PATIENCE: Duration = Duration::from_secs(60);
/// The run stops when this many calls in a row have used up their tries, or a provider asks for a longer wait.
const GIVE_UPS: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// What a budget sets aside for a reply with no limit of its own.
const REPLY_TOKENS: u32 = 1000;

/// The model that plays each role.
#[derive(Debug, Clone, Serialize)]
pub struct Cast {
    #[serde(serialize_with = "name")]
    pub agents: Spec,
    #[serde(serialize_with = "name")]
    pub adversary: Spec,
    #[serde(serialize_with = "name")]
    pub designer: Spec,
    #[serde(serialize_with = "name")]
    pub judge: Spec,
    /// It grades the same episodes, to measure how far two judges agree.
    #[serde(skip)]
    pub second_judge: Option<Spec>,
    /// More models that play the agents, for comparison.
    #[serde(skip)]
    pub others: Vec<Spec>,
}

fn name<S: Serializer>(spec: &Spec, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(spec)
}

impl Cast {
    pub fn all(model: &Spec) -> Self {
        Self {
            agents: model.clone(),
            adversary: model.clone(),
            designer: model.clone(),
            judge: model.clone(),
            second_judge: None,
            others: Vec::new(),
        }
    }

    pub fn of(&self, agent: &Agent) -> Result<Spec, ModelError> {
        agent.model.as_ref().map_or_else(|| Ok(self.agents.clone()), |own| own.parse())
    }

    /// Every model that a run on `team` may call, once each.
    pub fn models(&self, team: &Team) -> Result<Vec<Spec>, ModelError> {
        let roles = [&self.agents, &self.adversary, &self.designer, &self.judge].map(|spec| Ok(spec.clone()));
        let specs = roles
            .into_iter()
            .chain(self.second_judge.iter().chain(&self.others).cloned().map(Ok))
            .chain(team.agents.iter().map(|agent| self.of(agent)).filter(|_| self.agents != Spec::Scripted))
            .filter(|spec| !matches!(spec, Ok(Spec::Scripted)));
        specs.collect::<Result<indexmap::IndexSet<_>, _>>().map(Vec::from_iter)
    }
}

/// Why a call has no reply.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct CallError(pub String);

/// Where a result came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Journal,
    Work,
}

pub struct Client {
    pub cast: Cast,
    /// Empty for a replay.
    endpoints: HashMap<Spec, Endpoint>,
    pub(crate) journal: Journal,
    meter: Meter,
    seed: u64,
    halted: OnceLock<String>,
}

struct Endpoint {
    model: Arc<dyn Model>,
    has_answered: AtomicBool,
    give_ups: AtomicU32,
}

/// A line of calls that follow one another, such as an episode's. Its name and each call's number make the call's
/// seed and its key in the journal, so a repeat is a new call, and a replay doesn't depend on timing.
pub struct Scope<'a> {
    pub(crate) client: &'a Client,
    pub(crate) name: String,
    /// Of its calls so far.
    keys: Vec<Key>,
    pub(crate) charges: Charges,
}

type Key = [u8; 32];
/// Each call's model and usage.
pub(crate) type Charges = Vec<(String, Usage)>;

impl Client {
    /// A call to a model that isn't in `models` is answered from the journal or not at all.
    pub fn new(cast: Cast, models: Vec<(Spec, Arc<dyn Model>)>, journal: Journal, budget: Budget, seed: u64) -> Self {
        let endpoint = |model| Endpoint { model, has_answered: false.into(), give_ups: 0.into() };
        let endpoints = models.into_iter().map(|(spec, model)| (spec, endpoint(model))).collect();
        Self { cast, endpoints, journal, meter: Meter::new(budget), seed, halted: OnceLock::new() }
    }

    pub fn scope(&self, name: String) -> Scope<'_> {
        Scope { client: self, name, keys: Vec::new(), charges: Charges::new() }
    }

    /// A number that depends only on the run's seed and `name`.
    pub fn seed_for(&self, name: &str) -> u64 {
        let digest = Sha256::new().chain_update(self.seed.to_le_bytes()).chain_update(name).finalize();
        digest.iter().take(8).fold(0, |seed, &byte| seed << 8 | u64::from(byte))
    }

    pub fn spent(&self) -> Spent {
        self.meter.spent()
    }

    /// Why the run can't go on, once it can't.
    pub fn halted(&self) -> Option<&str> {
        self.halted.get().map(String::as_str)
    }

    /// Ends the run: no more calls are made, and no more episodes start.
    pub fn halt(&self, why: impl ToString) -> CallError {
        CallError(self.halted.get_or_init(|| why.to_string()).clone())
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Work that meets the real world, and so might come out otherwise a second time. A replay takes its result from the
    /// journal, and so does a resumed run unless it `failed`. `name` must hold all that decides it.
    pub async fn once<T: Serialize + DeserializeOwned>(
        &self,
        name: &Value,
        work: impl Future<Output = T>,
        failed: impl Fn(&T) -> bool,
    ) -> (T, Source) {
        let key = Sha256::digest(name.to_string());
        match self.journal.kept(&key, self.journal.is_replay()) {
            Ok(Some(kept)) => return (kept, Source::Journal),
            Ok(None) => {}
            Err(error) => drop(self.halt(error)),
        }
        let done = work.await;
        if let Err(error) = self.journal.keep(&key, &done, failed(&done)) {
            self.halt(error);
        }
        (done, Source::Work)
    }

    /// Whether `value` is what it was when this run began.
    pub async fn is_same(&self, name: &str, value: &str) -> bool {
        self.once(&name.into(), async { value.to_owned() }, |_| false).await.0 == value
    }

    /// Counts calls that an earlier part of the run made.
    pub(crate) fn recharge(&self, charges: &Charges) {
        let charges = charges.iter().filter_map(|(model, usage)| Some((model.parse().ok()?, *usage)));
        charges.for_each(|(model, usage)| self.meter.charge(&model, usage, true));
    }

    async fn call(&self, key: &Key, model: &Spec, request: &Request, bytes: usize) -> Result<Reply, CallError> {
        if *model == Spec::Scripted {
            return Err(CallError("this step needs a model, and `scripted` is none: name one with --judge".into()));
        }
        let endpoint = self.endpoints.get(model);
        // A reply that ended in an error is asked for again, where it can be.
        if let Some(reply) = self.journal.kept::<Reply>(key, endpoint.is_none()).map_err(|error| self.halt(error))? {
            self.meter.charge(model, reply.usage, true);
            return Ok(reply);
        }
        let Some(endpoint) = endpoint else {
            return Err(CallError(format!(
                "the stored run has no such call of {model}: it failed, or the flags differ"
            )));
        };
        // A token is seldom shorter than three bytes of JSON.
        let input_tokens = bytes as u64 / 3;
        let estimate = Usage { input_tokens, output_tokens: request.max_tokens.unwrap_or(REPLY_TOKENS).into() };
        let over = |limit| self.halt(format!("the next call would pass {limit}"));
        let _reservation = self.meter.reserve(model, estimate).await.map_err(over)?;
        let reply = self.retry(model, endpoint, request).await?;
        // A server that reports no usage must not make a budget endless.
        let usage = if reply.usage == Usage::default() { estimate } else { reply.usage };
        let reply = Reply { usage, ..reply };
        self.meter.charge(model, usage, false);
        self.journal.keep(key, &reply, false).map_err(|error| self.halt(error))?;
        Ok(reply)
    }

    async fn retry(&self, model: &Spec, endpoint: &Endpoint, request: &Request) -> Result<Reply, CallError> {
        let (started, mut attempts) = (Instant::now(), 0);
        loop {
            if let Some(why) = self.halted() {
                return Err(CallError(why.into()));
            }
            attempts += 1;
            let (message, retry_after) = match endpoint.model.complete(request).await {
                Ok(reply) => {
                    endpoint.has_answered.store(true, Relaxed);
                    endpoint.give_ups.store(0, Relaxed);
                    return Ok(reply);
                }
                Err(ModelError::Rejected(message)) => return Err(CallError(message)),
                Err(ModelError::Setup(message) | ModelError::Fatal(message)) => return Err(self.halt(message)),
                Err(ModelError::Transient { message, retry_after }) => (message, retry_after),
            };
            let is_alive = endpoint.has_answered.load(Relaxed) || retry_after.is_some();
            if !is_alive && (attempts >= FIRST_ATTEMPTS || started.elapsed() >= FIRST_PATIENCE) {
                return Err(self.halt(format!("{model} has not answered once: {message}")));
            }
            if let Some(wait) = retry_after.filter(|&wait| wait > LONGEST_WAIT) {
                return Err(self.halt(format!("{model} asks for a wait of {} seconds: {message}", wait.as_secs())));
            }
            if attempts >= ATTEMPTS {
                let is_last = endpoint.give_ups.fetch_add(1, Relaxed) + 1 >= GIVE_UPS;
                let why = format!("{model} failed {attempts} times: {message}");
                return Err(if is_last { self.halt(why) } else { CallError(why) });
            }
            // The seed spreads out calls that failed together.
            let backoff = Duration::from_millis((200 + request.seed % 100) << (attempts - 1));
            tokio::time::sleep(retry_after.unwrap_or_default().max(backoff)).await;
        }
    }
}

impl Scope<'_> {
    /// Sets the request's seed.
    pub async fn call(&mut self, model: &Spec, request: &mut Request) -> Result<Reply, CallError> {
        let client = self.client;
        let place = format!("{}#{}", self.name, self.keys.len());
        request.seed = client.seed_for(&place);
        let bytes = serde_json::to_vec(&(model.to_string(), place, &request)).map_err(|error| client.halt(error))?;
        let key = Sha256::digest(&bytes).into();
        self.keys.push(key);
        let reply = client.call(&key, model, request, bytes.len()).await?;
        self.charges.push((model.to_string(), reply.usage));
        Ok(reply)
    }

    /// An error that the last `calls` replies caused. Errors are never cached, so `--resume` asks for those again.
    pub(crate) fn fail(&self, calls: usize, why: String) -> CallError {
        let marked = self.keys.iter().rev().take(calls).try_for_each(|key| self.client.journal.mark_failed(key));
        marked.map_or_else(|error| self.client.halt(error), |()| CallError(why))
    }
}
