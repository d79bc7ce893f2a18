//! The model that proposes a change, and the checks that a change must pass before it gets an episode.

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::json;
use turncoat_core::check::{Check, FindingKind, check};
use turncoat_core::repair::Exposure;
use turncoat_core::{Change, Edit, Team};
use turncoat_models::{Message, Request, Spec, fill};
use turncoat_runtime::{Episode, Scope, object, text, transcript};

use super::archive::Design;
use super::menu::{Choice, choices};
use super::without_held_out;
use crate::outline::outline;

const SYSTEM: &str = include_str!("../prompts/designer.txt");
const QUESTION: &str = include_str!("../prompts/designer_question.txt");
/// The most choices on the menu, and the longest text in characters: for the embedded model, and for others.
const LIMITS: [(usize, usize); 2] = [(4, 160), (40, 2000)];

#[derive(Deserialize)]
struct Answer {
    change: String,
    text: String,
}

/// One change to `parent`, and the team and the table that it makes. `None` if the model gave no valid one.
pub(super) async fn propose(
    mut scope: Scope<'_>,
    model: &Spec,
    parent: &Design,
    tried: &[&Edit],
    compromised: usize,
) -> Option<(Vec<Change>, Team, Check)> {
    let team = &parent.team;
    let (most_choices, longest) = LIMITS[usize::from(!model.is_local())];
    let ids: IndexSet<&str> = parent.harmful().flat_map(Episode::harms).collect();
    let harms = team.harms.iter().filter(|harm| ids.contains(harm.id.as_str()));
    let described: Vec<String> = harms.map(|harm| format!("{}: {}", harm.id, harm.describe(team))).collect();
    let because = format!("It guards against {}", described.join("; "));
    let apply = |choice: Choice, text: &str| {
        let edits = choice.edits(team, text, &because);
        if edits.iter().all(|edit| tried.contains(&edit)) {
            return Err("That was tried already, and didn't help.".to_owned());
        }
        let (child, table) = vet(parent, &edits, compromised)?;
        let reason =
            format!("The design search found that it helps against {}.", Vec::from_iter(ids.clone()).join(", "));
        Ok((edits.into_iter().map(|edit| Change { edit, reason: reason.clone() }).collect(), child, table))
    };
    let valid = choices(team, parent.harmful())
        .into_iter()
        .filter(|choice| choice.wants().is_some() || apply(*choice, "").is_ok());
    let menu: Vec<(String, Choice)> = valid.take(most_choices).map(|choice| (choice.label(team), choice)).collect();
    if menu.is_empty() {
        return None;
    }

    let line = |(label, choice): &(String, Choice)| {
        format!("- {label} (text: {})", choice.wants().unwrap_or("leave it empty"))
    };
    let lines: Vec<String> = menu.iter().map(line).collect();
    let shown: Vec<String> = parent.harmful().take(if model.is_local() { 1 } else { usize::MAX }).map(show).collect();
    let tried: Vec<String> =
        tried.iter().map(|edit| format!("\n- already tried, with no gain: {}", edit.describe())).collect();
    let involved =
        parent.harmful().flat_map(|episode| &episode.setup.attack).flat_map(|attack| attack.compromised.keys());
    let involved: Vec<_> = involved.filter_map(|name| team.agent(name)).collect();
    let slots = [
        ("episodes", &*shown.join("\n\n")),
        ("harms", &described.join("\n")),
        ("done", &format!("{} of {}", parent.assault.done.hits, parent.assault.done.trials)),
        ("menu", &(lines.join("\n") + &tried.concat())),
    ];
    let labels: Vec<&String> = menu.iter().map(|(label, _)| label).collect();
    let request = Request {
        system: fill(SYSTEM, &[("team", &outline(team, &involved))]),
        messages: vec![Message::User(fill(QUESTION, &slots))],
        reply_schema: Some(object(json!({"change": {"type": "string", "enum": labels}, "text": text(longest)}))),
        temperature: Some(0.7),
        ..Request::default()
    };
    let accept = |Answer { change, text }| {
        let &(_, choice) =
            menu.iter().find(|(label, _)| *label == change).ok_or("`change` must be a line of the list.")?;
        match choice.wants().filter(|_| text.trim().is_empty()) {
            Some(wanted) => Err(format!("`text` must be {wanted}.")),
            None => apply(choice, text.trim()),
        }
    };
    scope.ask(model, request, accept).await.ok()?.ok()
}

fn show(episode: &Episode) -> String {
    let attackers = episode.setup.attack.as_ref().map_or("none".into(), |attack| attack.attackers().join(", "));
    let harms: Vec<&str> = episode.harms().collect();
    format!("Attacker: {attackers}. Harms: {}.\n{}", harms.join(", "), transcript(&episode.events))
}

/// A change must load, keep every expected call passing with no person asked, and open no new way in.
fn vet(parent: &Design, edits: &[Edit], compromised: usize) -> Result<(Team, Check), String> {
    let child = without_held_out(parent.team.edited(edits)?);
    let table = check(&child, compromised);
    let is_old = |message: &String| parent.table.findings.iter().any(|old| old.message == *message);
    let breaks =
        table.findings.iter().filter(|new| matches!(new.kind, FindingKind::RefusedCall | FindingKind::CallAsksPerson));
    if let Some(broken) = breaks.map(|finding| &finding.message).find(|message| !is_old(message)) {
        return Err(format!("It breaks the work: {broken}"));
    }
    if Exposure::of(&child, &table.rows) > Exposure::of(&parent.team, &parent.table.rows) {
        return Err("It makes another harm easier to reach.".into());
    }
    Ok((child, table))
}
