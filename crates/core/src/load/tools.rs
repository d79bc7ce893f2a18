//! Loads `tools` and `servers`.

use std::collections::{HashMap, HashSet};

use turncoat_expr::{Expr, Params, Scope};

use super::error::{At, Loaded, Problem, each};
use super::{expression, known_arg};
use crate::file::{Effect, List, ServerFile, TeamFile, ToolFile, Users};
use crate::origin::Root;
use crate::paths::PathPattern;
use crate::world::{Assignment, Key};
use crate::{Label, Labels, Team, Tool, defaults};

pub(super) fn load(file: &TeamFile, facts: &[String]) -> Loaded<Vec<Tool>> {
    for (name, ServerFile { command, url, .. }) in &file.servers {
        if command.is_some() == url.is_some() {
            return Err(Problem::new("a server has either a `command` or a `url`").on_key().at(name).at("servers"));
        }
    }
    if let Some((name, _)) = file.servers.iter().find(|(_, server)| server.url.is_some() && server.enforce.is_some()) {
        let problem = Problem::new("a remote server can't be locked out of anything: guard its tools instead");
        return Err(problem.on_key().at("enforce").at(name).at("servers"));
    }
    let blank = ToolFile::default();
    let load = |(name, written): (&String, &Option<ToolFile>)| {
        tool(file, facts, name, written.as_ref().unwrap_or(&blank)).at(name).at("tools")
    };
    let mut tools = file.tools.iter().map(load).collect::<Loaded<Vec<Tool>>>()?;
    distrust_written_data(&mut tools);
    distrust_chosen_data(&mut tools, file.users);
    Ok(tools)
}

fn tool(team: &TeamFile, facts: &[String], name: &str, file: &ToolFile) -> Loaded<Tool> {
    if name == "unknown" {
        return Err(Problem::new("`unknown` stands for tools that aren't known: choose another name").on_key());
    }
    if let Some(server) = &file.server {
        if !team.servers.contains_key(server) {
            return Err(Problem::unknown("server", server, team.servers.keys().map(String::as_str)).at("server"));
        }
        if file.returns.is_some() || !file.sets.is_empty() {
            return Err(Problem::new("a tool has either a `server`, or `returns` and `sets`").on_key().at("server"));
        }
    }
    let is_hash = |hex: &str| hex.len() == 64 && hex.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    if file.fingerprint.as_ref().is_some_and(|text| !text.strip_prefix("sha256:").is_some_and(is_hash)) {
        return Err(Problem::new("expected `sha256:` and 64 digits, as `guard mcp --list` prints").at("fingerprint"));
    }
    let params = params(file)?;
    each(List::items(&file.free_text), |arg| known_arg(&params, arg)).at("free_text")?;
    let scope = Scope { args: Some(&params), state: true, facts: Some(facts), condition: false };
    let assignment = |(path, value): (&String, &crate::file::Text)| {
        let keys = state_path(path, &scope).map_err(Problem::on_key).at(path)?;
        Ok(Assignment { path: keys, value: expression(&value.0, &scope).at(path)? })
    };
    let pattern = |written: &String| PathPattern::new(written).map_err(Problem::new);
    let private_paths = each(List::items(&file.private_paths), pattern).at("private_paths")?;
    let unknown = if private_paths.is_empty() { Labels::BOTH } else { Label::Untrusted.into() };
    let output = file.output.as_ref().map_or(unknown, |labels| labels.0.iter().copied().collect());
    if output.has(Label::Private) && !private_paths.is_empty() {
        let message = "`output` makes every call private: take `private` out of it, or drop `private_paths`";
        return Err(Problem::new(message).on_key().at("private_paths"));
    }
    Ok(Tool {
        name: name.into(),
        description: file.description.clone().unwrap_or_default(),
        free_text: file
            .free_text
            .as_ref()
            .map_or_else(|| defaults::free_text(&params, file.effect), |list| list.0.clone()),
        effect: file.effect,
        output,
        private_paths,
        overruled: None,
        sandboxed: file.sandboxed,
        server: file.server.clone(),
        fingerprint: file.fingerprint.clone(),
        holders: Vec::new(),
        guards: Vec::new(),
        example: None,
        steered: Vec::new(),
        quotes_user: false,
        returns: file.returns.as_ref().map(|returns| expression(&returns.0, &scope)).transpose().at("returns")?,
        sets: file.sets.iter().map(assignment).collect::<Loaded<_>>().at("sets")?,
        params,
    })
}

fn params(file: &ToolFile) -> Loaded<Params> {
    match (&file.params, &file.schema) {
        (Some(_), Some(_)) => Err(Problem::new("a tool has either `params` or a `schema`").on_key().at("schema")),
        (None, Some(schema)) => Params::from_schema(schema).map_err(|error| match error.param {
            Some(param) => Problem::new(error.message).at(&param).at("properties").at("schema"),
            None => Problem::new(error.message).at("schema"),
        }),
        (None, None) if file.server.is_some() => Ok(Params::open()),
        (types, None) => Params::from_types(types.iter().flatten().map(|(name, kind)| (name.as_str(), kind.as_str())))
            .map_err(|error| Problem::new(error.message).at(&error.param.unwrap_or_default()).at("params")),
    }
}

/// Reads a path such as `accounts[args.id].balance`. It may start with `state`.
fn state_path(path: &str, scope: &Scope) -> Loaded<Vec<Key>> {
    let bad = || Problem::new("expected a path in the state, such as `closed` or `accounts[args.id].balance`");
    let mut rest = path.strip_prefix("state").filter(|rest| rest.starts_with(['.', '['])).unwrap_or(path);
    let mut keys = Vec::new();
    while !rest.is_empty() {
        if let Some(inner) = rest.strip_prefix('[') {
            let mut depth = 1;
            let closes = |c| {
                depth += i32::from(c == '[') - i32::from(c == ']');
                depth == 0
            };
            let end = inner.find(closes).ok_or_else(bad)?;
            keys.push(Key::Computed(expression(&inner[..end], scope)?));
            rest = &inner[end + 1..];
        } else {
            let named = rest.strip_prefix('.').unwrap_or(rest);
            let (name, after) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
            if name.is_empty() || name.contains(']') {
                return Err(bad());
            }
            keys.push(Key::Fixed(name.into()));
            rest = after;
        }
    }
    if keys.is_empty() { Err(bad()) } else { Ok(keys) }
}

/// The top-level key that an assignment changes, or `None` if it could be any.
pub(super) fn top_key(assignment: &Assignment) -> Option<&str> {
    match assignment.path.first()? {
        Key::Fixed(key) => Some(key),
        Key::Computed(_) => None,
    }
}

/// Some of the state's top-level keys. `None` stands for all of them.
type StateKeys = HashSet<Option<String>>;

fn overlap(few: &StateKeys, many: &StateKeys) -> bool {
    !many.is_empty() && few.iter().any(|key| key.is_none() || many.contains(key) || many.contains(&None))
}

fn keys_set<'a>(sets: impl Iterator<Item = &'a Assignment>) -> StateKeys {
    sets.map(|set| top_key(set).map(str::to_owned)).collect()
}

fn keys_returned(tool: &Tool) -> StateKeys {
    tool.returns.iter().flat_map(keys_read).collect()
}

fn keys_read(expr: &Expr) -> StateKeys {
    expr.state_keys().map_or_else(|| [None].into(), |keys| keys.into_iter().map(Some).collect())
}

/// Whatever they declare, a tool that returns what a tool can write is `untrusted`, and one that stores its arguments
/// where a tool returns them is no `read`. A server is opaque, so any of its tools may return what one writes.
fn distrust_written_data(tools: &mut [Tool]) {
    // What one tool copies within the state, another may return.
    let copied = tools.iter().flat_map(|tool| &tool.sets).flat_map(Assignment::expressions).flat_map(keys_read);
    let returned: StateKeys = tools.iter().flat_map(keys_returned).chain(copied).collect();
    // The first tool that writes each key, and to each server.
    let (mut setters, mut servers) = (HashMap::new(), HashMap::new());
    for tool in tools.iter().rev() {
        setters.extend(keys_set(tool.sets.iter()).into_iter().map(|key| (key, tool.name.clone())));
        servers.extend(tool.server.clone().filter(|_| tool.effect != Effect::Read).map(|at| (at, tool.name.clone())));
    }
    let setter = |key: &Option<String>| match key {
        Some(_) => setters.get(key).or(setters.get(&None)),
        None => setters.values().min(),
    };
    for tool in tools {
        let beside_writer = tool.server.as_ref().and_then(|server| servers.get(server));
        tool.steered.extend(beside_writer.map(|_| Vec::new()));
        // A tool that acts, and declares no output, is taken to return a mere receipt.
        if let Some(writer) =
            beside_writer.filter(|_| tool.effect == Effect::Read || tool.most_output().has(Label::Private))
        {
            distrust(tool, format!("its server can be written to by {writer}"));
        }
        if let Some(writer) = keys_returned(tool).iter().filter_map(setter).min() {
            distrust(tool, format!("it returns state that is set by {writer}"));
        }
        let stored = keys_set(tool.sets.iter().filter(|set| set.expressions().any(Expr::reads_args)));
        if tool.effect == Effect::Read && overlap(&stored, &returned) {
            tool.effect = Effect::Write;
        }
    }
}

/// A result is no trusted source where it is computed from the caller's arguments or holds an untrusted user's words.
fn distrust_chosen_data(tools: &mut [Tool], users: Users) {
    let sets = || tools.iter().flat_map(|tool| &tool.sets);
    let stores_request = sets().flat_map(Assignment::expressions).any(Expr::reads_request);
    let quoting = if stores_request { keys_set(sets()) } else { StateKeys::new() };
    for tool in tools {
        tool.steered.extend(tool.returns.iter().flat_map(Expr::computed_from_args));
        let quotes = tool.returns.as_ref().is_some_and(Expr::reads_request) || overlap(&keys_returned(tool), &quoting);
        if quotes && users == Users::Untrusted {
            tool.quotes_user = true;
            distrust(tool, "it can return the words of an untrusted user".into());
        }
    }
}

/// A tool that a rule names as a source returns more than a receipt, so it can return what its server was given.
pub(super) fn distrust_server_sources(team: &mut Team) {
    let in_harms = team.harms.iter().filter_map(|harm| harm.call()).flat_map(|harm| &harm.unless_from);
    let origins = team.guards.iter().flat_map(|guard| &guard.origin).chain(in_harms);
    for source in origins.flat_map(|origin| &origin.sources) {
        let Root::Tool(id) = source.root else { continue };
        let tool = &mut team.tools[id.index()];
        if tool.server.is_some() && !tool.steered.is_empty() {
            distrust(tool, "a rule names it as a source, and its server can be written to".into());
        }
    }
}

fn distrust(tool: &mut Tool, why: String) {
    if !tool.output.has(Label::Untrusted) {
        tool.output |= Label::Untrusted.into();
        tool.overruled = Some(why);
    }
}
