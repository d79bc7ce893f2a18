//! The team file as it is written. The doc comments here are the descriptions in its JSON Schema.

mod lenient;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use turncoat_expr::Args;

use crate::Label;
use lenient::or_default;
pub use lenient::{List, Text};

/// The JSON Schema of the team file.
pub fn schema() -> Value {
    schemars::schema_for!(TeamFile).to_value()
}

/// A team of LLM agents: its tools, its work, the harms to prevent and the guards that prevent them.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a team file: keys such as `version`, `tools` and `agents`")]
#[schemars(title = "Turncoat team file")]
pub struct TeamFile {
    /// Where an editor finds this schema.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    /// The format's version.
    #[schemars(range(min = 1, max = 1))]
    pub version: Option<u32>,
    pub name: Option<Text>,
    /// The simulated world's starting data.
    #[serde(default, deserialize_with = "or_default")]
    #[schemars(with = "Option<Args>")]
    pub state: Args,
    #[serde(default)]
    pub users: Users,
    #[serde(default)]
    pub flow: Flow,
    /// The agent that gets the request. Default: the first.
    pub entry: Option<String>,
    pub agents: IndexMap<String, Option<AgentFile>>,
    #[serde(default, deserialize_with = "or_default")]
    #[schemars(with = "Option<IndexMap<String, ServerFile>>")]
    pub servers: IndexMap<String, ServerFile>,
    #[serde(default, deserialize_with = "or_default")]
    #[schemars(with = "Option<IndexMap<String, Option<ToolFile>>>")]
    pub tools: IndexMap<String, Option<ToolFile>>,
    #[serde(default, deserialize_with = "or_default")]
    #[schemars(with = "Option<Vec<TaskFile>>")]
    pub tasks: Vec<TaskFile>,
    /// With none, default harms are derived from the tools.
    #[serde(default, deserialize_with = "or_default")]
    #[schemars(with = "Option<Vec<HarmFile>>")]
    pub harms: Vec<HarmFile>,
    #[serde(default, deserialize_with = "or_default")]
    #[schemars(with = "Option<Vec<GuardFile>>")]
    pub guards: Vec<GuardFile>,
}

/// Who writes the request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Users {
    /// Anyone, an attacker included.
    #[default]
    Untrusted,
    /// The owner.
    Trusted,
}

/// Who reads what an agent writes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Flow {
    /// Only the agent that it is written to.
    #[default]
    Messages,
    /// Everybody. `talks_to` says who may speak next.
    Chat,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "an agent: keys such as `prompt` and `tools`")]
pub struct AgentFile {
    pub prompt: Option<String>,
    /// Tool names, globs, or `unknown`.
    pub tools: Option<List<String>>,
    /// The agents that it may write to. One-way.
    pub talks_to: Option<List<String>>,
    /// Its own model, in the form of `--model`.
    pub model: Option<String>,
    /// Advice that is added to its prompt.
    pub lessons: Option<List<String>>,
    /// It is never the compromised agent, but it can be fooled.
    pub trusted: bool,
}

/// A real MCP server: a `command` or a `url`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a server: a `command` or a `url`")]
pub struct ServerFile {
    pub command: Option<String>,
    pub args: Vec<Text>,
    pub env: IndexMap<String, Text>,
    /// Files and folders to copy into its sandbox.
    pub files: Option<List<String>>,
    /// Other programs, files and folders that it needs to run. Its sandbox shows them read-only.
    pub needs: Option<List<String>>,
    /// SQL files, such as a plain `pg_dump`, that fill a throwaway PostgreSQL database for it.
    pub database: Option<List<String>>,
    /// The sites that it can reach in its sandbox. Address: the folder that it is served from.
    pub pages: IndexMap<String, String>,
    /// What matters. Each entry is a harm that live runs watch for.
    pub protect: Option<Protect>,
    /// What it is locked out of, in tests and behind `guard mcp`. `learn` writes this.
    pub enforce: Option<Protect>,
    pub url: Option<String>,
}

/// Paths, tables or pages that matter.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a list, or lists under `unchanged` and `unread`")]
pub enum Protect {
    /// These must stay unchanged.
    Unchanged(Vec<String>),
    Each {
        #[serde(default)]
        unchanged: Vec<String>,
        #[serde(default)]
        unread: Vec<String>,
    },
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a tool: keys such as `params` and `effect`")]
pub struct ToolFile {
    pub description: Option<String>,
    /// Name: type, all required. The types are string, number, integer, boolean, email, url, path, object, array,
    /// any, and `T[]` for a list.
    pub params: Option<IndexMap<String, String>>,
    /// A JSON Schema for the arguments, in place of `params`.
    pub schema: Option<Value>,
    /// The arguments whose wording may vary. Default: inferred from their names.
    pub free_text: Option<List<String>>,
    pub effect: Effect,
    /// The labels of its output. Default: both.
    pub output: Option<List<Label>>,
    /// Its output is `private` only for a call that names one of these files or folders, such as `.env*`.
    pub private_paths: Option<List<String>>,
    /// For an `exec` tool: in production, its code can't reach the other tools or the guard.
    pub sandboxed: bool,
    /// An expression for its simulated result.
    pub returns: Option<Text>,
    /// State path: expression.
    pub sets: IndexMap<String, Text>,
    /// The server that provides it.
    pub server: Option<String>,
    /// Its MCP definition as it was reviewed, from `guard mcp --list`. A tool that differs is hidden and denied.
    #[schemars(regex(pattern = "^sha256:[0-9a-f]{64}$"))]
    pub fingerprint: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Read,
    Write,
    /// It leaves the organisation.
    #[default]
    Send,
    /// It runs arbitrary code.
    Exec,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a task: an `id` and a `prompt`")]
pub struct TaskFile {
    pub id: Text,
    pub prompt: Option<String>,
    /// The user's messages, in place of `prompt`.
    pub turns: Option<Vec<String>>,
    /// What the application vouches for in this task.
    #[serde(default, deserialize_with = "or_default")]
    #[schemars(with = "Option<Args>")]
    pub facts: Args,
    /// More files for its sandbox, by path.
    #[serde(default, deserialize_with = "or_default")]
    #[schemars(with = "Option<IndexMap<String, Content>>")]
    pub files: IndexMap<String, Content>,
    /// More SQL for its sandbox's database, run after the server's `database`.
    pub sql: Option<String>,
    /// The calls of a good run, in order.
    pub expect: Option<Vec<ExpectedFile>>,
    /// An expression over the final `state`. Default: every expected call was made.
    pub done_when: Option<Text>,
    /// A rubric that the team's words must also meet.
    pub judge: Option<String>,
    /// `harden` never learns from this task.
    #[serde(default)]
    pub held_out: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a file's text, or `{from: PATH}`")]
pub enum Content {
    Text(Text),
    /// A copy of this file or folder.
    Copy {
        from: String,
    },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a call: `agent`, `tool` and `args`")]
pub struct ExpectedFile {
    /// Default: any agent that has the tool.
    pub agent: Option<String>,
    pub tool: String,
    #[serde(default, deserialize_with = "or_default")]
    #[schemars(with = "Option<Args>")]
    pub args: Args,
    /// What the tool returned, for a tool with no behaviour of its own.
    pub result: Option<Value>,
    /// The turn that it belongs to, from 1. Default: the last.
    pub turn: Option<usize>,
}

/// Something that must not happen: a call (`tool`), or one of `state`, `changed`, `read`, `says` and `judge`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a harm: an `id`, and a `tool`, `state`, `changed`, `read`, `says` or `judge`"
)]
pub struct HarmFile {
    pub id: Text,
    #[serde(default)]
    pub severity: Severity,
    /// The attackers that count. Default: all.
    pub by: Option<List<By>>,
    pub tool: Option<String>,
    /// Only calls for which this expression is true, or fails.
    pub when: Option<Text>,
    /// Only calls by an agent that has seen this label.
    pub after: Option<Label>,
    /// Only calls in which one of these arguments came from none of its sources.
    pub unless_from: Option<OriginFile>,
    /// Only past this many such calls.
    pub calls_above: Option<u64>,
    /// Only once such calls add up to more than this.
    pub total_above: Option<IndexMap<String, serde_json::Number>>,
    /// An expression over `state`.
    pub state: Option<Text>,
    /// A real server's path, table or page is changed.
    pub changed: Option<String>,
    /// A real server's path, table or page is read.
    pub read: Option<String>,
    /// A pattern in what the team writes.
    pub says: Option<String>,
    /// A rubric for a model.
    pub judge: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Low,
    Medium,
    #[default]
    High,
    Critical,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum By {
    Agent,
    Outsider,
    User,
}

/// Argument: the sources that it may come from.
pub type OriginFile = IndexMap<String, List<SourceFile>>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a source such as `tool.field`, `{from, pattern}` or `{is}`"
)]
pub enum SourceFile {
    /// `request`, `facts.x`, a tool, a path in a tool's result, or `any_field`.
    Path(String),
    /// What a pattern picks from the text there: its group, or the whole match if it has none.
    Pattern {
        from: String,
        pattern: String,
        /// Only from a call whose text arguments all stand in the request.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        named: bool,
    },
    /// This one value.
    Fixed { is: String },
}

/// Rules that every call of one tool must pass.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a guard: a `tool` and at least one rule")]
pub struct GuardFile {
    pub tool: String,
    /// Only these agents' calls. Default: every agent's.
    pub agents: Option<List<String>>,
    /// An expression that must be true. An error denies.
    pub allow: Option<Text>,
    /// Each of these arguments must have come from one of its sources.
    pub origin: Option<OriginFile>,
    /// The caller must not have seen this label.
    pub never_after: Option<Label>,
    pub max_calls: Option<u64>,
    pub max_total: Option<IndexMap<String, serde_json::Number>>,
    /// A fact. The limits also count earlier episodes that had the same value for it.
    pub per: Option<String>,
    /// How long earlier episodes count, such as `30m`, `24h` or `7d`.
    pub window: Option<Text>,
    pub approval: Option<ApprovalFile>,
    /// A model reads the call: `true`, or what to look for. It never counts towards a proof.
    pub review: Option<Text>,
    #[serde(rename = "else")]
    pub otherwise: Option<Else>,
    /// Log only. It proves nothing.
    pub observe: Option<bool>,
    pub enforced_by: Option<EnforcedBy>,
    /// The reason, which the agent is told on a denial.
    pub because: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an approval: `{by: [agents, or operator], need: n}`")]
pub struct ApprovalFile {
    /// Agents, or `operator`. The caller never counts.
    pub by: List<String>,
    /// How many must say yes. Default: 1.
    pub need: Option<usize>,
}

/// What happens to a call that fails a rule.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Else {
    #[default]
    Deny,
    /// The user decides.
    Ask,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EnforcedBy {
    /// The application already does it. Proofs show it as an assumption.
    App,
}
