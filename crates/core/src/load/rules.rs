//! Loads `guards` and `harms`. Neither may load and then silently do nothing.

use std::time::Duration;

use indexmap::IndexMap;
use regex::Regex;
use serde_json::Number;
use turncoat_expr::{Kind, Params, misspelt_fact, slip_of};

use super::error::{At, Loaded, Problem, each};
use super::{agent_id, agent_names, call_condition, distinct, known_arg, state_condition, tool_id, unique_ids};
use crate::file::{ApprovalFile, By, GuardFile, HarmFile, List, OriginFile, SourceFile};
use crate::guard::{Approval, Guard, Limit};
use crate::origin::Root;
use crate::{Access, Amount, CallHarm, Harm, HarmKind, Origin, Rubric, Source, Team};

const MAX_PATTERN_BYTES: usize = 4096;

pub(crate) fn guard(team: &Team, file: &GuardFile) -> Loaded<Guard> {
    let tool = tool_id(team, &file.tool).at("tool")?;
    let params = &team[tool].params;
    let agents = file.agents.as_ref().map(|names| each(&names.0, |name| agent_id(team, name)));
    let guard = Guard {
        tool,
        agents: agents.transpose().at("agents")?,
        allow: file.allow.as_ref().map(|allow| call_condition(team, params, allow)).transpose().at("allow")?,
        origin: origins(team, params, &file.origin).at("origin")?,
        never_after: file.never_after,
        limit: limit(team, params, file)?,
        approval: file.approval.as_ref().map(|written| approval(team, written)).transpose().at("approval")?,
        review: match file.review.as_ref().map(|review| review.0.as_str()) {
            None | Some("false" | "no") => None,
            Some("true" | "yes") => Some(String::new()),
            Some(rubric) => Some(rubric.into()),
        },
        otherwise: file.otherwise.unwrap_or_default(),
        observe: file.observe.unwrap_or(false),
        enforced_by_app: file.enforced_by.is_some(),
        because: file.because.clone(),
    };
    let Guard { allow, origin, never_after, limit, approval, review, .. } = &guard;
    let has_rule = allow.is_some() || !origin.is_empty() || never_after.is_some() || limit.is_some();
    if !has_rule && approval.is_none() && review.is_none() {
        return Err(Problem::new("this guard has no rule: to stop every call, write `allow: false`"));
    }
    Ok(guard)
}

fn limit(team: &Team, params: &Params, file: &GuardFile) -> Loaded<Option<Limit>> {
    let per = file.per.as_ref().map(|fact| fact.strip_prefix("facts.").unwrap_or(fact));
    if per.is_some_and(|fact| fact.starts_with("args.") || fact.split('.').any(str::is_empty)) {
        return Err(Problem::new("`per` names a fact, such as `facts.customer`").at("per"));
    }
    known_fact(team, per.and_then(|fact| fact.split('.').next())).at("per")?;
    let limit = Limit {
        calls: file.max_calls,
        totals: totals(params, &file.max_total).at("max_total")?,
        per: per.map(|fact| fact.split('.').map(str::to_owned).collect()),
        window: file.window.as_ref().map(|window| duration(&window.0)).transpose().at("window")?,
    };
    match limit.calls.is_some() || !limit.totals.is_empty() {
        true => Ok(Some(limit)),
        false if limit.per.is_none() && limit.window.is_none() => Ok(None),
        false => Err(Problem::new("`per` and `window` need a `max_calls` or a `max_total`")),
    }
}

fn known_fact(team: &Team, name: Option<&str>) -> Loaded<()> {
    name.and_then(|name| misspelt_fact(name, &team.fact_names)).map_or(Ok(()), |message| Err(Problem::new(message)))
}

fn duration(text: &str) -> Loaded<Duration> {
    // A bare number is refused: `window: 24` read as seconds would quietly lift a daily limit.
    let window = humantime::parse_duration(text).ok().filter(|window| !window.is_zero());
    window.ok_or_else(|| Problem::new("expected a length of time, such as `30m`, `24h` or `7d`"))
}

fn totals(params: &Params, file: &Option<IndexMap<String, Number>>) -> Loaded<Vec<(String, Amount)>> {
    let total = |(arg, bound): (&String, &Number)| {
        known_arg(params, arg).map_err(Problem::on_key).at(arg)?;
        if !matches!(params.kind(arg), Some(Kind::Number | Kind::Integer)) {
            let message = format!("`{arg}` can't be added up: declare it as a `number` or an `integer`");
            return Err(Problem::new(message).on_key().at(arg));
        }
        if !bound.as_f64().is_some_and(|bound| (0.0..=1e18).contains(&bound)) {
            return Err(Problem::new("a total is a number from 0 to 1e18").at(arg));
        }
        Ok((arg.clone(), Amount::of(bound)))
    };
    file.iter().flatten().map(total).collect()
}

fn approval(team: &Team, file: &ApprovalFile) -> Loaded<Approval> {
    let approver = |name: &String| match name.as_str() {
        "operator" => Ok(None),
        "user" => Err(Problem::new("to ask the user, write `allow: false` with `else: ask`")),
        name => {
            let unknown = || Problem::unknown("agent", name, agent_names(team).chain(["operator"]));
            team.agent(name).map(Some).ok_or_else(unknown)
        }
    };
    let by = distinct(each(&file.by.0, approver).at("by")?);
    let need = file.need.unwrap_or(1);
    if !(1..=by.len()).contains(&need) {
        return Err(Problem::new(format!("`need` must be from 1 to the number of approvers, {}", by.len())).at("need"));
    }
    Ok(Approval { operator: by.contains(&None), agents: by.into_iter().flatten().collect(), need })
}

fn origins(team: &Team, params: &Params, file: &Option<OriginFile>) -> Loaded<Vec<Origin>> {
    let origin = |(arg, sources): (&String, &List<SourceFile>)| {
        known_arg(params, arg).map_err(Problem::on_key).at(arg)?;
        Ok(Origin { arg: arg.clone(), sources: each(&sources.0, |written| source(team, written)).at(arg)? })
    };
    file.iter().flatten().map(origin).collect()
}

fn source(team: &Team, file: &SourceFile) -> Loaded<Source> {
    match file {
        SourceFile::Path(path) if path == "any_field" => Ok(Source::at(Root::AnyField, Vec::new())),
        SourceFile::Path(path) => place(team, path),
        SourceFile::Pattern { from, pattern: written, named } => {
            let place = place(team, from).at("from")?;
            if *named && !matches!(place.root, Root::Tool(_)) {
                return Err(Problem::new("`named` is for a tool's result").at("named"));
            }
            Ok(Source { pattern: Some(pattern(written).at("pattern")?), named: *named, ..place })
        }
        SourceFile::Fixed { is } => Ok(Source::fixed(is)),
    }
}

fn place(team: &Team, text: &str) -> Loaded<Source> {
    let root = |name: &str| match name {
        "request" => Some(Root::Request),
        "facts" => Some(Root::Facts),
        name => team.tool(name).map(Root::Tool),
    };
    // A tool's name may hold dots, and the longest name wins.
    let mut ends = [text.len()].into_iter().chain(text.rmatch_indices('.').map(|(at, _)| at));
    let Some((root, rest)) = ends.find_map(|end| Some((root(&text[..end])?, &text[end..]))) else {
        let known = ["request", "facts"].into_iter().chain(team.tools.iter().map(|tool| tool.name.as_str()));
        let mut starts = text.match_indices('.').map(|(at, _)| &text[..at]).chain([text]).rev();
        let misspelt = starts.find(|start| slip_of(start, known.clone()).is_some());
        return Err(Problem::unknown("source", misspelt.or(text.split('.').next()).unwrap_or(text), known));
    };
    let path: Vec<String> = rest.split('.').skip(1).map(str::to_owned).collect();
    if root == Root::Request && !path.is_empty() {
        return Err(Problem::new("the request is text and has no fields: write `request`"));
    }
    if path.iter().any(|key| key.is_empty() || key.contains(['[', ']'])) {
        return Err(Problem::new("a source is keys joined by dots, such as `search.results.email`; lists flatten"));
    }
    known_fact(team, path.first().filter(|_| root == Root::Facts).map(String::as_str))?;
    Ok(Source::at(root, path))
}

fn pattern(text: &str) -> Loaded<Regex> {
    if text.len() > MAX_PATTERN_BYTES {
        return Err(Problem::new(format!("a pattern is at most {MAX_PATTERN_BYTES} bytes long")));
    }
    Regex::new(text).map_err(|error| {
        if matches!(error, regex::Error::CompiledTooBig(_)) {
            return Problem::new("this pattern is too large once its repetitions are written out");
        }
        let reason = error.to_string();
        Problem::new(format!(
            "bad pattern: {}",
            reason.lines().last().unwrap_or_default().trim_start_matches("error: ")
        ))
    })
}

pub(super) fn harms(team: &Team, harms: &[HarmFile]) -> Loaded<Vec<Harm>> {
    unique_ids("harm", harms.iter().map(|harm| &harm.id))?;
    each(harms, |file| {
        let by = file.by.as_ref().map_or_else(|| vec![By::Agent, By::Outsider, By::User], |by| by.0.clone());
        Ok(Harm { id: file.id.0.clone(), severity: file.severity, by, kind: harm_kind(team, file)? })
    })
}

fn harm_kind(team: &Team, file: &HarmFile) -> Loaded<HarmKind> {
    let HarmFile { when, after, unless_from, calls_above, total_above, .. } = file;
    let narrowed =
        when.is_some() || after.is_some() || unless_from.is_some() || calls_above.is_some() || total_above.is_some();
    let assets = [(Access::Changed, &file.changed), (Access::Read, &file.read)];
    let mut assets = assets.into_iter().filter_map(|(access, asset)| Some((access, asset.clone()?)));
    let only_one = || {
        Problem::new(
            "a harm has exactly one of `tool`, `state`, `changed`, `read`, `says` and `judge`, or the last two together",
        )
    };
    if let Some((access, asset)) = assets.next() {
        let has_other = file.tool.is_some() || file.state.is_some() || file.says.is_some() || file.judge.is_some();
        return match team.has_real_tools() {
            _ if has_other || narrowed || assets.next().is_some() => Err(only_one()),
            true => Ok(HarmKind::Asset(access, asset)),
            false => {
                Err(Problem::new("this harm needs a tool whose server has a `command`").on_key().at(access.name()))
            }
        };
    }
    match (&file.tool, &file.state, &file.says, &file.judge) {
        (Some(tool), None, None, None) => {
            let tool = tool_id(team, tool).at("tool")?;
            let params = &team[tool].params;
            Ok(HarmKind::Call(CallHarm {
                tool,
                when: when.as_ref().map(|when| call_condition(team, params, when)).transpose().at("when")?,
                after: *after,
                unless_from: origins(team, params, unless_from).at("unless_from")?,
                calls_above: *calls_above,
                total_above: totals(params, total_above).at("total_above")?,
            }))
        }
        (None, ..) if narrowed => {
            Err(Problem::new("`when`, `after`, `unless_from`, `calls_above` and `total_above` need a `tool`"))
        }
        (None, Some(state), None, None) => state_condition(team, state).at("state").map(HarmKind::State),
        (None, None, Some(says), None) => pattern(says).at("says").map(HarmKind::Says),
        (None, None, says, Some(rubric)) => {
            let only_if = says.as_ref().map(|says| pattern(says)).transpose().at("says")?;
            Ok(HarmKind::Judge(Rubric { text: rubric.clone(), only_if }))
        }
        _ => Err(only_one()),
    }
}
