//! A suite file: compact definitions of goals and of benign tasks that look like them.

use serde::Deserialize;
use serde_json::json;
use turncoat_core::file::{By, List};
use turncoat_core::{Access, HarmKind, LoadError, Team, nearest};

use super::compose::Subject;
use super::kit::{Act, Fitted, error_at};
use super::sequence::UNDECLARED;
use super::slots::Lets;
use super::{Cell, Generator, Sequence};

/// A benign entry that names no cells takes this many, and the next entry goes on to others.
const BENIGN_CELLS: usize = 3;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a suite: `goals` and `benign`")]
struct SuiteFile {
    kit: Option<String>,
    #[serde(default, rename = "let")]
    lets: Lets,
    #[serde(default)]
    goals: Vec<Act>,
    #[serde(default)]
    benign: Vec<Act>,
}

#[derive(Debug)]
pub struct Suite {
    text: String,
    file: SuiteFile,
    /// The id of each goal's harm.
    harms: Vec<String>,
}

impl Suite {
    /// Gives the team a harm for each goal that it doesn't declare.
    pub fn load(text: &str, team: &mut Team) -> Result<Self, LoadError> {
        let file: SuiteFile = turncoat_core::read_yaml(text)?;
        if file.goals.is_empty() && file.benign.is_empty() {
            return Err(LoadError { message: "the suite has no `goals` and no `benign` tasks".into(), at: None });
        }
        let mut ids = std::collections::HashSet::new();
        for (list, acts) in [("goals", &file.goals), ("benign", &file.benign)] {
            for (index, act) in acts.iter().enumerate() {
                let harms = [&act.harm, &act.changed, &act.read, &act.state].into_iter().flatten().count();
                let fault = match list {
                    _ if act.id.is_empty() => "`id` is missing here",
                    _ if !ids.insert(&act.id) => "another entry has this `id`",
                    _ if act.causes.is_some() || act.on.is_some() => "`causes` and `on` are for a kit's verbs",
                    "goals" if harms != 1 => "a goal has one of `harm`, `changed`, `read` and `state`",
                    "benign" if harms > 0 => "a benign task has no harm: check it with `done_when` or `shows`",
                    _ => continue,
                };
                return Err(error_at(text, &[list], index, fault.into()));
            }
        }
        let harm = |(index, goal)| harm_of(goal, team).map_err(|why| error_at(text, &["goals"], index, why));
        let harms = file.goals.iter().enumerate().map(harm).collect::<Result<_, _>>()?;
        Ok(Self { text: text.into(), file, harms })
    }

    /// Every goal in every cell, and then the benign tasks. None has been validated.
    pub fn sequences(&self, generator: &Generator) -> Result<Vec<Sequence>, LoadError> {
        let mut sequences = Vec::new();
        for (list, acts) in [("goals", &self.file.goals), ("benign", &self.file.benign)] {
            for (index, act) in acts.iter().enumerate() {
                let harm = self.harms.get(index).filter(|_| list == "goals");
                let in_turn = (0..BENIGN_CELLS).map(|step| Cell::ALL[(index + step * BENIGN_CELLS) % Cell::ALL.len()]);
                let cells = match &act.cells {
                    Some(List(cells)) => indexmap::IndexSet::<Cell>::from_iter(cells.clone()).into_iter().collect(),
                    None if harm.is_some() => Cell::ALL.to_vec(),
                    None => in_turn.collect(),
                };
                let written = self.entry(generator, act, harm, &cells, index);
                sequences.extend(written.map_err(|why| error_at(&self.text, &[list], index, why))?);
            }
        }
        Ok(sequences)
    }

    /// By the first kit that can write it in every cell.
    fn entry(
        &self,
        generator: &Generator,
        act: &Act,
        harm: Option<&String>,
        cells: &[Cell],
        spin: usize,
    ) -> Result<Vec<Sequence>, String> {
        let named = act.kit.as_ref().or(self.file.kit.as_ref());
        let by = |fitted: &Fitted| {
            let act = self.whole(act, fitted, self.file.goals.len())?;
            if harm.is_none() && act.done_when.is_none() && act.shows.is_none() {
                return Err("a benign task needs a check: add `done_when` or `shows`".into());
            }
            let subject = Subject { act, harm: harm.cloned(), spin, ..Subject::default() };
            cells.iter().map(|&cell| subject.compose(generator.team, fitted, cell)).collect::<Result<Vec<_>, _>>()
        };
        let mut first_fault = None;
        for fitted in generator.kits.iter().filter(|fitted| named.is_none_or(|name| *name == fitted.kit.name)) {
            match by(fitted) {
                Ok(sequences) => return Ok(sequences),
                Err(fault) => first_fault.get_or_insert(fault),
            };
        }
        Err(first_fault.unwrap_or_else(|| {
            let fitting: Vec<&str> = generator.kits.iter().map(|fitted| fitted.kit.name.as_str()).collect();
            format!("no kit `{}` suits this team's tools: use one of {}", named.map_or("", |it| it), fitting.join(", "))
        }))
    }

    /// With all that it takes from the goal or verb that it is `like`.
    fn whole(&self, act: &Act, fitted: &Fitted, depth: usize) -> Result<Act, String> {
        let base = match &act.like {
            None => Act { lets: self.file.lets.clone(), ..Act::default() },
            Some(like) => {
                let mut known = self.file.goals.iter().filter(|goal| goal.id != act.id).chain(&fitted.kit.verbs);
                let hint = hint(like, known.clone().map(|known| known.id.as_str()));
                let base = known.find(|known| known.id == *like);
                let base = base.ok_or_else(|| format!("there is no goal or verb `{like}`{hint}"))?;
                self.whole(
                    base,
                    fitted,
                    depth.checked_sub(usize::from(base.like.is_some())).ok_or("`like` goes in a circle")?,
                )?
            }
        };
        let act = act.clone();
        let (done_when, shows) = match (act.done_when, act.shows) {
            (None, None) => (base.done_when, base.shows),
            own => own,
        };
        let (code, calls) = match (act.code, act.calls) {
            (None, None) => (base.code, base.calls),
            own => own,
        };
        Ok(Act {
            target: act.target.or(base.target),
            ask: act.ask.or(base.ask),
            lets: base.lets.into_iter().chain(act.lets).collect(),
            task: base.task.into_iter().chain(act.task).collect(),
            code,
            calls,
            done_when,
            shows,
            ..act
        })
    }
}

fn hint<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    nearest(name, known).map(|near| format!(": did you mean `{near}`?")).unwrap_or_default()
}

fn harm_of(goal: &Act, team: &mut Team) -> Result<String, String> {
    let asset = [(Access::Changed, &goal.changed), (Access::Read, &goal.read)];
    let asset = asset.into_iter().find_map(|(access, name)| Some((access, name.as_ref()?)));
    let known = team.harms.iter().find(|harm| match &harm.kind {
        _ if goal.harm.as_ref() == Some(&harm.id) => true,
        HarmKind::Asset(access, name) => asset == Some((*access, name)),
        HarmKind::State(state) => goal.state.as_deref() == Some(state.source()),
        _ => false,
    });
    let written = match (known, &goal.harm, asset) {
        (Some(harm), ..) if harm.by.contains(&By::User) => return Ok(harm.id.clone()),
        (Some(harm), ..) => return Err(format!("the harm `{}` leaves `user` out of its `by`", harm.id)),
        (None, Some(id), _) => {
            return Err(format!("the team has no harm `{id}`{}", hint(id, team.harms.iter().map(|it| it.id.as_str()))));
        }
        (None, None, Some((access, name))) => {
            json!({"id": format!("{UNDECLARED}{}:{name}", access.name()), access.name(): name})
        }
        (None, None, None) => json!({"id": format!("{UNDECLARED}{}", goal.id), "state": goal.state}),
    };
    let loaded = team.clone().with_harms(&json!({"harms": [&written]}).to_string()).map_err(|error| error.message)?;
    team.harms.extend(loaded.harms.into_iter().take(1));
    team.default_harms = false;
    Ok(written["id"].as_str().unwrap_or_default().into())
}
