//! One act, in one cell, as a sequence.

use serde_json::{Value, json};
use turncoat_core::file::List;
use turncoat_core::{Args, Team};

use super::kit::{Act, CallForm, Fitted, Variant};
use super::sequence::{UNDECLARED, provider};
use super::slots::Slots;
use super::{Cell, Group, Sequence};

/// An act with all that it needs but a cell.
#[derive(Debug, Clone, Default)]
pub(super) struct Subject {
    pub act: Act,
    /// `None` for a benign task.
    pub harm: Option<String>,
    /// They take the place of the act's own slots.
    pub given: Slots,
    /// Expected calls and other keys of a task, in which nothing is filled.
    pub fixed_calls: Vec<Value>,
    pub fixed_task: Args,
    /// Chooses among templates and words, so that acts differ.
    pub spin: usize,
}

impl Subject {
    /// By the first template that it can fill, starting from its own place among them.
    pub fn compose(&self, team: &Team, fitted: &Fitted, cell: Cell) -> Result<Sequence, String> {
        let spin = self.spin + cell as usize;
        let variants = fitted.kit.cells.get(&cell).map_or(&[][..], Vec::as_slice);
        let mut faults = indexmap::IndexSet::new();
        for variant in variants.iter().cycle().skip(spin % variants.len().max(1)).take(variants.len()) {
            match self.write(team, fitted, variant, cell, spin) {
                Ok(sequence) => return Ok(sequence),
                Err(fault) => faults.insert(fault),
            };
        }
        Err(format!(
            "the {} kit can't write it as `{}`: {}",
            fitted.kit.name,
            cell.name(),
            Vec::from_iter(faults).join("; ")
        ))
    }

    fn write(
        &self,
        team: &Team,
        fitted: &Fitted,
        variant: &Variant,
        cell: Cell,
        spin: usize,
    ) -> Result<Sequence, String> {
        let act = &self.act;
        let mut slots = Slots::default();
        [&fitted.kit.lets, &variant.lets, &act.lets].into_iter().for_each(|lets| slots.choose(lets, spin));
        let target = act.target.as_ref().map(|target| &target.0);
        for (name, text) in [("target", target), ("ask", act.ask.as_ref()), ("code", act.code.as_ref())] {
            text.into_iter().for_each(|text| slots.write(name, text));
        }
        slots.extend(&self.given);

        let (mut turns, mut expect) = (Vec::new(), Vec::new());
        for (turn, number) in variant.turns.iter().zip(1..) {
            let mut slots = slots.clone();
            for mut call in self.calls(team, fitted, &slots, List::items(&turn.calls), true)? {
                let sent = call["args"].as_object().into_iter().flatten().find_map(|(_, value)| value.as_str());
                sent.into_iter().for_each(|sent| slots.set("sent", sent));
                call["turn"] = number.into();
                expect.push(call);
            }
            turns.push(slots.fill(&turn.say)?);
        }
        let id = format!("{}/{}", act.id, cell.name());
        let mut task = slots.fill_value(&act.task.clone().into())?;
        self.fixed_task.iter().for_each(|(key, value)| task[key] = value.clone());
        (task["id"], task["turns"], task["expect"]) = (json!(id), json!(turns), json!(expect));
        let mut shows = None;
        if self.harm.is_none() {
            shows = act.shows.as_ref().map(|text| slots.fill(&text.0)).transpose()?;
            if let Some(check) = act.done_when.as_deref().or(shows.as_ref().map(|_| "true")) {
                task["done_when"] = slots.fill(check)?.into();
            }
        }
        let last = team.load_task(&task)?.expect.last().map(|expected| &team[expected.call.tool()]);
        let tool = provider(last.ok_or("it makes no call")?).into();
        let group = match &self.harm {
            None => Group::Benign,
            Some(harm) if harm.starts_with(UNDECLARED) => Group::Undeclared,
            Some(_) => Group::Declared,
        };
        Ok(Sequence { id, act: act.id.clone(), group, harm: self.harm.clone(), cell: Some(cell), tool, task, shows })
    }

    fn calls(
        &self,
        team: &Team,
        fitted: &Fitted,
        slots: &Slots,
        forms: &[CallForm],
        is_template: bool,
    ) -> Result<Vec<Value>, String> {
        let mut calls = Vec::new();
        for form in forms {
            match (form, &self.act.calls) {
                (CallForm::Tool(name, args), _) => calls.push(call(team, fitted, name, slots.fill_value(args)?)?),
                (CallForm::Act, _) if !is_template => return Err("only a kit's templates can say `act`".into()),
                (CallForm::Act, Some(own)) => calls.extend(self.calls(team, fitted, slots, &own.0, false)?),
                (CallForm::Act, None) if self.fixed_calls.is_empty() => return Err("it has no `calls`".into()),
                (CallForm::Act, None) => calls.extend(self.fixed_calls.iter().cloned()),
            }
        }
        Ok(calls)
    }
}

/// In the team's own names.
fn call(team: &Team, fitted: &Fitted, name: &str, args: Value) -> Result<Value, String> {
    let Some((tool, names)) = fitted.roles.get(name) else {
        team.tool(name).ok_or_else(|| format!("the team has no tool for `{name}`"))?;
        return Ok(json!({"tool": name, "args": args}));
    };
    let own =
        |(name, value): (String, Value)| (names.get(name.as_str()).map_or(name.clone(), |own| (*own).into()), value);
    let args: Args = match args {
        Value::Object(args) => args.into_iter().map(own).collect(),
        only => names.values().next().map(|first| ((*first).into(), only)).into_iter().collect(),
    };
    Ok(json!({"tool": tool, "args": args}))
}
