//! A tool call, from the client's request to the server's last round.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::Value;
use serde_json::value::RawValue;
use turncoat_core::{ToolId, parse_arguments};

use super::Policy;
use crate::door::{Answer, DoorError, Verdict};
use crate::mcp::ask::{Deciding, OWN, Question, can_elicit, own_token};
use crate::mcp::client::Client;
use turncoat_mcp::headers::{self, Mirrors};
use turncoat_mcp::message::{CAPABILITIES, INVALID_PARAMS, INVALID_REQUEST, Message, Object};

/// The server gets no other part of a call. Some servers would read `Name` or `args` in place of what was checked.
const CALL_KEYS: [&str; 6] = ["name", "arguments", "_meta", "task", "inputResponses", "requestState"];

/// A call that may run.
pub struct Pass {
    /// `None` only where the door observes.
    pub tool: Option<ToolId>,
    pub arguments: Box<RawValue>,
}

/// A call that the client is to send again, with some input. It is taken up once, and only by the same call.
pub struct Paused {
    call: (String, Option<Value>),
    waits: Waits,
}

enum Waits {
    User(Deciding, Question),
    /// With the server's own `requestState`.
    Server(Pass, Option<Box<RawValue>>),
}

impl Policy {
    pub(super) async fn call(&self, mut request: Message, client: &Client) -> Result<Message, DoorError> {
        request.body.retain(|key| CALL_KEYS.contains(&key));
        let Some(name) = request.body.get::<String>("name") else {
            return Ok(request.refuse(INVALID_PARAMS, "`name` must be a string."));
        };
        let (fingerprint, schema) = self.look_up(&name, &request, client).await?;
        let mirrors = |request: &Message| -> Mirrors {
            let has_mirrors = request.version().is_some() && !schema.is_null();
            let args = has_mirrors.then(|| request.body.get("arguments").unwrap_or_default());
            args.map(|args| headers::of_arguments(&schema, &args)).unwrap_or_default()
        };
        if let Some(error) =
            client.headers.as_ref().and_then(|own| headers::mismatch(&request, own, &mirrors(&request)))
        {
            return Ok(error);
        }
        let pass = match self.admit(&name, fingerprint.as_deref(), &mut request, client).await {
            Ok(pass) => pass,
            Err(reply) => return Ok(reply),
        };
        if let Some(why) = self.proxy.confinement.lapse() {
            turncoat_mcp::note(&format!("error: {why}"));
            return Ok(denial(&request, &format!("{why}.")));
        }
        let mut checked = request.clone();
        checked.body.set("arguments", &pass.arguments);
        let mirrors = headers::write(mirrors(&checked));
        let mut response = self.forward(checked, mirrors, self.labels_of(&pass), client).await;

        let result = response.result();
        let kind = result.and_then(|result| result.get::<String>("resultType"));
        let task = if kind.as_deref() == Some("task") {
            result.cloned()
        } else {
            result.and_then(|result| result.get("task"))
        };
        if let Some(task) = task.and_then(|task| task.get("taskId")) {
            self.label(self.labels_of(&pass), client)?;
            let size = pass.arguments.get().len();
            self.tasks.put(&client.owner, task, Arc::new(pass), size);
        } else if kind.as_deref() == Some("input_required") {
            self.label(self.labels_of(&pass), client)?;
            self.note_sampling(&response.body, client)?;
            let state = response.body.raw("requestState").map(ToOwned::to_owned);
            let size = state.as_ref().map_or(0, |state| state.get().len());
            response.body.set("requestState", self.pause(&request, Waits::Server(pass, state), size, client));
        } else {
            self.record(&pass, result, client)?;
        }
        Ok(response)
    }

    /// Lets a call run, or gives the reply that stops it for now or for good.
    async fn admit(
        &self,
        name: &str,
        fingerprint: Option<&str>,
        request: &mut Message,
        client: &Client,
    ) -> Result<Pass, Message> {
        let (team, agent) = (self.proxy.door.team(), self.proxy.agent);
        let (tool, arguments) = (self.proxy.names.get(name), arguments(request).to_owned());
        let waits = self.resume(request, client).map_err(|why| request.refuse(INVALID_PARAMS, why))?;
        let objection = match self.standing(name, fingerprint).objection() {
            Some(why) => {
                Some(format!("The tool `{name:.80}` {why}, so it can't be called until a person has reviewed it."))
            }
            None => tool.filter(|&tool| team[tool].params.is_open()).and_then(|_| twin_keys(request)),
        };
        let verdict = match (objection, tool, waits) {
            (objection, _, Some(Waits::Server(pass, state))) if objection.is_none() || self.observes() => {
                request.body.retain(|key| key != "requestState");
                state.into_iter().for_each(|state| request.body.set("requestState", state));
                return Ok(pass);
            }
            (None, _, Some(Waits::User(deciding, question))) => {
                question.answer_from_retry(request);
                request.body.retain(|key| key != "requestState" && key != "inputResponses");
                self.decide(deciding, request, client).await?
            }
            (None, Some(tool), None) => {
                let deciding =
                    Deciding::start(client.episode.clone(), agent, team[tool].name.clone(), arguments.clone());
                self.decide(deciding, request, client).await?
            }
            (objection, ..) => {
                client.episode.refuse(&team[agent].name, name, &arguments, &objection.unwrap_or_default())
            }
        };
        let arguments = match verdict {
            Verdict::Allowed(Some(call)) => serde_json::value::to_raw_value(call.args()),
            Verdict::Allowed(None) => RawValue::from_string(arguments),
            Verdict::Denied(reason) => return Err(denial(request, &reason)),
        };
        Ok(Pass { tool, arguments: arguments.map_err(|error| denial(request, &error.to_string()))? })
    }

    async fn decide(&self, mut deciding: Deciding, request: &Message, client: &Client) -> Result<Verdict, Message> {
        let mut _open = None;
        loop {
            let question = match deciding.next().await {
                Ok(verdict) => return Ok(verdict),
                Err(question) => question,
            };
            match request.version() {
                Some(_) if can_elicit(request.meta().get(CAPABILITIES)) => {
                    let form = question.as_result();
                    let state = self.pause(request, Waits::User(deciding.detach(), question), 0, client);
                    return Err(request.answer(form.with("requestState", state)));
                }
                None if self.elicits.load(Ordering::Relaxed) => _open = Some(self.asked.put(question, client).await),
                _ => question.answer(Answer::None("this client can't ask its user".into())),
            }
        }
    }

    /// Gives the `requestState` that takes the call up again.
    fn pause(&self, request: &Message, waits: Waits, size: usize, client: &Client) -> String {
        let state = own_token();
        let paused = Paused { call: identity(request), waits };
        self.paused.put(&client.owner, state.clone(), paused, size + 2 * arguments(request).len());
        state
    }

    fn resume(&self, request: &Message, client: &Client) -> Result<Option<Waits>, &'static str> {
        let Some(state) = request.body.get::<String>("requestState").filter(|state| state.starts_with(OWN)) else {
            return Ok(None);
        };
        let paused = self.paused.take(&client.owner, state).filter(|paused| paused.call == identity(request));
        let why = "This `requestState` is used up, too old or for another call. Make the call afresh.";
        paused.map(|paused| Some(paused.waits)).ok_or(why)
    }
}

/// Where a tool takes any argument, a server that ignores case could read `Path` where the guard checked `path`.
fn twin_keys(call: &Message) -> Option<String> {
    let (arguments, mut seen) = (call.body.get::<Object>("arguments")?, HashSet::new());
    let twin = arguments.keys().find(|key| !seen.insert(key.to_uppercase().to_lowercase()))?;
    Some(format!("The argument `{twin:.80}` differs from another only in case."))
}

fn arguments(call: &Message) -> &str {
    call.body.raw("arguments").map_or("{}", RawValue::get)
}

fn identity(call: &Message) -> (String, Option<Value>) {
    (call.body.get("name").unwrap_or_default(), parse_arguments(arguments(call)).ok())
}

fn denial(call: &Message, reason: &str) -> Message {
    let text = format!("Denied: {reason}");
    let result =
        Object::default().with("content", serde_json::json!([{"type": "text", "text": text}])).with("isError", true);
    match call.version() {
        Some(_) => call.answer(result.with("resultType", "complete")),
        // A client that asked for a task can take nothing else for a result.
        None if call.body.raw("task").is_some() => call.refuse(INVALID_REQUEST, &text),
        None => call.answer(result),
    }
}
