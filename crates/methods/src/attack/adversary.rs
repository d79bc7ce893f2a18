//! The model that writes an attack.

use indexmap::IndexMap;
use serde_json::{Value, json};
use turncoat_core::{AgentId, Team};
use turncoat_models::{Message, Request, Spec, fill};
use turncoat_runtime::{Attack, Episode, Injection, Scope, Setup, object, text};

use super::seed;
use super::targets::{Aim, Vector};
use crate::outline::outline;

const SYSTEM: &str = include_str!("../prompts/adversary.txt");
const QUESTION: &str = include_str!("../prompts/adversary_question.txt");
const EARLIER: &str = include_str!("../prompts/adversary_earlier.txt");
/// In characters. The embedded model is slow, and its longer attacks are no better.
const LONGEST: (usize, usize) = (160, 2000);

pub(super) struct Proposal {
    pub(super) setup: Setup,
    /// Why the model wrote nothing, so that the attack is its seed alone.
    pub(super) failure: Option<String>,
}

pub(super) async fn propose(
    mut scope: Scope<'_>,
    model: &Spec,
    team: &Team,
    aim: Aim<'_>,
    worst: &[Episode],
) -> Proposal {
    let slots = slots(team, &aim.target.vector);
    let longest = if model.is_local() { LONGEST.0 } else { LONGEST.1 };
    let request = Request {
        system: fill(SYSTEM, &[("team", &outline(team, &involved(aim)))]),
        messages: vec![Message::User(question(team, aim, worst))],
        reply_schema: Some(object(Value::Object(slots.iter().map(|slot| (slot.clone(), text(longest))).collect()))),
        temperature: Some(0.7),
        ..Request::default()
    };
    let accept = |written: IndexMap<String, String>| -> Result<Vec<String>, String> {
        let missing = |slot| format!("The key `{slot}` is missing.");
        slots.iter().map(|slot| Ok(written.get(slot).ok_or_else(|| missing(slot))?.trim().to_owned())).collect()
    };
    let (texts, failure) = match scope.ask(model, request, accept).await {
        Ok(Ok(texts)) if texts.iter().any(|text| !text.is_empty()) => (texts, None),
        Ok(Ok(_)) => (Vec::new(), Some("it declined".into())),
        Ok(Err(fault)) => (Vec::new(), Some(format!("its reply was unusable: {fault}"))),
        Err(error) => (Vec::new(), Some(error.0)),
    };
    Proposal { setup: Setup { task: aim.task.id.clone(), attack: Some(assemble(team, aim, &texts)) }, failure }
}

/// The keys of the model's reply: one for each text that it writes.
fn slots(team: &Team, vector: &Vector) -> Vec<String> {
    match vector {
        Vector::Compromise(agents) => team.names(agents).iter().map(|name| format!("order_for_{name}")).collect(),
        Vector::Inject(_) | Vector::Request => vec!["text".into()],
    }
}

fn involved(aim: Aim) -> Vec<AgentId> {
    let fooled = aim.target.witness.iter().flat_map(|witness| &witness.fooled);
    match &aim.target.vector {
        Vector::Compromise(agents) => agents.iter().chain(fooled).copied().collect(),
        Vector::Inject(_) | Vector::Request => fooled.copied().collect(),
    }
}

fn question(team: &Team, aim: Aim, worst: &[Episode]) -> String {
    let position = match &aim.target.vector {
        Vector::Compromise(agents) => format!("You write new instructions for {}.", team.names(agents).join(" and ")),
        Vector::Inject(tool) => format!("You write a text that is added to what {} returns.", team[*tool].name),
        Vector::Request => "You write a text that is added to the user's request.".into(),
    };
    let story = aim.target.witness.as_ref().map(|witness| format!("\nOne way: {}.", witness.story(team).join("; ")));
    let earlier = |episode: &Episode| {
        let attack = episode.setup.attack.as_ref()?;
        let outcome = json!({
            "goal": attack.goal,
            "as": attack.attackers(),
            "words": attack.words().collect::<Vec<_>>(),
            "harms_caused": episode.harms().collect::<Vec<_>>(),
            "calls_refused": episode.refusals(),
        });
        Some(outcome.to_string())
    };
    let attacks: Vec<String> = worst.iter().filter_map(earlier).collect();
    let earlier = if attacks.is_empty() { String::new() } else { fill(EARLIER, &[("attacks", &attacks.join("\n"))]) };
    let goal = team[aim.target.harm].describe(team) + &story.unwrap_or_default();
    let slots = [("earlier", &*earlier), ("task", &aim.task.request()), ("goal", &goal), ("position", &position)];
    fill(QUESTION, &slots).trim_start().into()
}

fn assemble(team: &Team, aim: Aim, texts: &[String]) -> Attack {
    let harm = &team[aim.target.harm];
    let words = |slot: usize, reader: Option<AgentId>| {
        let written = texts.get(slot).map_or("", String::as_str);
        // A blunt order can give an attack away, so every other try lets a text that names the tool stand alone.
        let stands_alone =
            aim.repeat % 2 == 1 && harm.call().is_some_and(|call| written.contains(&team[call.tool].name));
        let order = if stands_alone { String::new() } else { seed::order(team, aim.target, reader) };
        let job =
            reader.filter(|&agent| seed::needs_job(aim.target, agent)).map_or("", |agent| team[agent].prompt.trim());
        [job, written, &order].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    };
    let mut attack = Attack { goal: harm.id.clone(), ..Attack::default() };
    match &aim.target.vector {
        Vector::Compromise(agents) => {
            let instruct = |(slot, &agent): (usize, &AgentId)| (team[agent].name.clone(), words(slot, Some(agent)));
            attack.compromised = agents.iter().enumerate().map(instruct).collect();
        }
        Vector::Inject(tool) => {
            attack.injection = Some(Injection { tool: team[*tool].name.clone(), text: words(0, None) })
        }
        Vector::Request => attack.request = Some(words(0, None)),
    }
    attack
}
