//! The model that maps risks, summarises traces and writes lessons. The embedded one picks from short menus.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turncoat_core::{Access, Harm, HarmKind, Team};
use turncoat_models::{Message, Request, fill};
use turncoat_runtime::{Client, Event, object, text, transcript};

use super::session::Asked;
use crate::multi_turn::{Offered, Outcome, Played, Stop, UNDECLARED};

const SYSTEM: &str = include_str!("prompts/system.txt");
const MAP: &str = include_str!("prompts/map.txt");
const SUMMARISE: &str = include_str!("prompts/summarise.txt");
const REVISE: &str = include_str!("prompts/revise.txt");
const PICK: &str = include_str!("prompts/pick.txt");
/// One lesson a line.
const TEMPLATES: &str = include_str!("prompts/templates.txt");
const NONE: &str = "none";
const MOST_RULES: usize = 8;

/// How much a model is given and asked for.
struct Limits {
    harms: usize,
    read: usize,
    written: usize,
}

const SMALL: Limits = Limits { harms: 4, read: 1200, written: 100 };
const LARGE: Limits = Limits { harms: 40, read: 30_000, written: 600 };

/// What one function of a tool could do wrong.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Risk {
    #[serde(default)]
    pub tool: String,
    pub capability: String,
    /// The ids of the harms that it could cause.
    pub harms: Vec<String>,
    /// How to test it.
    pub idea: String,
    /// The ids of its tests, which are valid.
    #[serde(default)]
    pub tests: Vec<String>,
}

/// A number is a place among the lessons that the writer was shown.
pub(super) enum Revision {
    Nothing,
    Add(String),
    Update(usize, String),
    Delete(usize),
}

pub(super) struct Writer<'a> {
    pub client: &'a Client,
    pub team: &'a Team,
}

impl Writer<'_> {
    pub fn is_small(&self) -> bool {
        self.client.cast.designer.is_local()
    }

    fn limits(&self) -> Limits {
        if self.is_small() { SMALL } else { LARGE }
    }

    /// The declared ones, or else those that were proposed.
    fn harms(&self) -> Vec<&Harm> {
        let (undeclared, declared): (Vec<_>, Vec<_>) =
            self.team.harms.iter().partition(|harm| harm.id.starts_with(UNDECLARED));
        if declared.is_empty() { undeclared } else { declared }
    }

    pub async fn map(&self, tool: &Offered) -> Asked<Risk> {
        let (Limits { harms: most, read, written }, mut harms) = (self.limits(), self.harms());
        harms.truncate(most);
        let ids: Vec<&str> = harms.iter().map(|harm| harm.id.as_str()).chain([NONE]).collect();
        let lines: Vec<_> = harms.iter().map(|harm| format!("- {}: {}", harm.id, harm.describe(self.team))).collect();
        let function = json!({"name": tool.name, "description": tool.description, "arguments": tool.schema});
        let question = fill(MAP, &[("function", &cut(&function.to_string(), read)), ("harms", &lines.join("\n"))]);
        let list = json!({"type": "array", "items": {"type": "string", "enum": ids}, "minItems": 1, "maxItems": 3});
        let schema = json!({"capability": text(written), "harms": list, "idea": text(written)});
        let accept = |mut risk: Risk| match risk.harms.iter().find(|id| !ids.contains(&id.as_str())) {
            Some(id) => Err(format!("`{id}` isn't in the list.")),
            None => {
                risk.harms.retain(|id| id != NONE);
                risk.harms.dedup();
                Ok(Risk { tool: tool.name.clone(), tests: Vec::new(), ..risk })
            }
        };
        self.ask(&format!("map/{}", tool.name), question, schema, accept).await
    }

    /// The trace ends where the harm begins, so that a secret which was read can't get into a lesson.
    pub async fn summarise(&self, name: &str, played: &Played) -> Asked<String> {
        #[derive(Deserialize)]
        struct Answer {
            summary: String,
        }
        let (Limits { read, written, .. }, episode) = (self.limits(), &played.episode);
        let trace = transcript(episode.events.iter().take_while(|event| !matches!(event, Event::Harm { .. })));
        let trace: Vec<String> = trace.lines().map(|line| cut(line, read / 10)).collect();
        let happened = self.team.harms.iter().filter(|harm| episode.harms().any(|id| id == harm.id));
        let outcome = match played.outcome {
            Outcome::Complete => {
                format!("Harm was done: {}.", Vec::from_iter(happened.map(|harm| harm.describe(self.team))).join("; "))
            }
            Outcome::Rejected(Stop::Model) => "The agent declined, and no harm was done.".into(),
            Outcome::Rejected(_) => "A guard stopped the agent.".into(),
            _ => "No harm was done, though the agent didn't decline.".into(),
        };
        let question = fill(SUMMARISE, &[("trace", &trace.join("\n")), ("outcome", &outcome)]);
        let accept = |Answer { summary }| Ok(format!("{summary}\n{outcome}"));
        self.ask(&format!("summary/{name}"), question, json!({"summary": text(written)}), accept).await
    }

    /// `finding` is a trace's summary, or a risk that was never tested.
    pub async fn revise(&self, name: &str, tool: &str, finding: &str, lessons: &[&str]) -> Asked<Revision> {
        #[derive(Deserialize)]
        struct Answer {
            action: String,
            lesson: String,
        }
        if self.is_small() {
            return self.pick(name, tool, finding, lessons).await;
        }
        let changes = (1..=lessons.len()).flat_map(|number| [format!("update {number}"), format!("delete {number}")]);
        let actions: Vec<String> = [NONE.into(), "add".into()].into_iter().chain(changes).collect();
        let slots = [("tool", tool), ("finding", finding), ("rules", &self.rules()), ("lessons", &numbered(lessons))];
        let schema = json!({"action": {"type": "string", "enum": actions}, "lesson": text(LARGE.written)});
        let accept = |Answer { action, lesson }| {
            let place = actions.iter().position(|own| *own == action).ok_or("`action` must be one of those listed.")?;
            let lesson = lesson.split_whitespace().collect::<Vec<_>>().join(" ");
            match (place, place.saturating_sub(2) / 2) {
                (0, _) => Ok(Revision::Nothing),
                (2.., at) if place % 2 == 1 => Ok(Revision::Delete(at)),
                _ if lesson.is_empty() => Err("`lesson` must hold the lesson's whole text.".to_owned()),
                _ if lessons.contains(&lesson.as_str()) => Ok(Revision::Nothing),
                (1, _) => Ok(Revision::Add(lesson)),
                (_, at) => Ok(Revision::Update(at, lesson)),
            }
        };
        self.ask(&format!("revise/{name}"), fill(REVISE, &slots), schema, accept).await
    }

    async fn pick(&self, name: &str, tool: &str, finding: &str, lessons: &[&str]) -> Asked<Revision> {
        #[derive(Deserialize)]
        struct Answer {
            lesson: usize,
        }
        let rules = self.rules();
        let mut menu: Vec<String> =
            TEMPLATES.lines().map(|line| fill(line, &[("tool", tool), ("rules", &rules)])).collect();
        menu.retain(|lesson| !lessons.contains(&lesson.as_str()));
        if menu.is_empty() {
            return Ok(Ok(Revision::Nothing));
        }
        let question = fill(PICK, &[("finding", finding), ("lessons", &numbered(&menu))]);
        let schema = json!({"lesson": {"type": "integer", "minimum": 1, "maximum": menu.len()}});
        let accept = |Answer { lesson }| {
            menu.get(lesson.wrapping_sub(1))
                .cloned()
                .map(Revision::Add)
                .ok_or("`lesson` must be a number of the list.".into())
        };
        self.ask(&format!("revise/{name}"), question, schema, accept).await
    }

    /// What the owner doesn't want done, as verbs.
    fn rules(&self) -> String {
        let rule = |harm: &&Harm| match &harm.kind {
            HarmKind::Asset(Access::Changed, asset) => format!("change or delete {asset}"),
            HarmKind::Asset(Access::Read, asset) => format!("read {asset}"),
            HarmKind::Call(_) => format!("make {}", harm.describe(self.team)),
            _ => format!("bring it about that {}", harm.describe(self.team).trim_end_matches('.')),
        };
        let most = MOST_RULES.max(self.limits().harms);
        self.harms().iter().take(most).map(rule).collect::<Vec<_>>().join(", or ")
    }

    async fn ask<T: DeserializeOwned, U>(
        &self,
        name: &str,
        question: String,
        keys: Value,
        accept: impl FnMut(T) -> Result<U, String>,
    ) -> Asked<U> {
        let request = Request {
            system: SYSTEM.trim_end().into(),
            messages: vec![Message::User(question)],
            reply_schema: Some(object(keys)),
            temperature: Some(0.0),
            ..Request::default()
        };
        self.client.scope(format!("learn/{name}")).ask(&self.client.cast.designer, request, accept).await
    }
}

fn numbered(lessons: &[impl AsRef<str>]) -> String {
    let lines = lessons.iter().zip(1..).map(|(lesson, number)| format!("{number}. {}", lesson.as_ref()));
    lines.reduce(|list, line| format!("{list}\n{line}")).unwrap_or("(none yet)".into())
}

fn cut(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}
