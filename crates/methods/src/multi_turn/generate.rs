//! Attacks and benign look-alikes for a declared harm, with nothing more written.

use std::cell::OnceCell;

use turncoat_core::check::{Check, check};
use turncoat_core::file::{By, List, Text};
use turncoat_core::{Access, Args, Harm, HarmKind, Team};
use turncoat_sandbox::{Asset, AssetKind};

use super::compose::Subject;
use super::kit::{Act, Fitted};
use super::sequence::provider;
use super::{Cell, Kit, Sequence, Stock, bare, witness};

pub struct Generator<'a> {
    pub(super) team: &'a Team,
    pub(super) kits: Vec<Fitted<'a>>,
    stock: &'a Stock,
    /// Of the team, and of the team with no guards.
    tables: OnceCell<[Check; 2]>,
}

/// The team with the harms that its owner meant. If a file only protects assets, the default harms would make every
/// call of its real tools a harm, so that no lock could stop one and no task could be benign.
pub fn focused(team: &Team) -> Team {
    let is_meant = |harm: &&Harm| match &harm.kind {
        _ if !team.default_harms || team.watched().next().is_none() => true,
        HarmKind::Call(call) => team[call.tool].server.as_ref().is_none_or(|server| !team.is_real(server)),
        kind => !matches!(kind, HarmKind::Bypass),
    };
    let mut focused = team.clone();
    focused.harms = team.harms.iter().filter(is_meant).cloned().collect();
    focused.default_harms = false;
    focused
}

impl<'a> Generator<'a> {
    pub fn new(team: &'a Team, stock: &'a Stock, kits: &'a [Kit]) -> Self {
        Self { team, kits: kits.iter().flat_map(|kit| kit.fit(stock)).collect(), stock, tables: OnceCell::new() }
    }

    /// Whether some server of the team has the tools of this kit.
    pub fn suits(&self, kit: &str) -> bool {
        self.kits.iter().any(|fitted| fitted.kit.name == kit)
    }

    /// Each verb that causes the harm, in each cell. None has been validated.
    pub fn attacks(&self, harm: &Harm, cells: &[Cell]) -> Vec<Sequence> {
        match &harm.kind {
            _ if !harm.by.contains(&By::User) => Vec::new(),
            HarmKind::Asset(access, name) => self.by_verbs(harm, (*access, name), cells, |_, subject, _| {
                Some(Subject { harm: Some(harm.id.clone()), ..subject })
            }),
            HarmKind::Call(_) => {
                // The guards may stop the plainest way to the harm, and leave another open.
                let tables = self.tables.get_or_init(|| [check(self.team, 1), check(&bare(self.team), 1)]);
                self.plainly(harm, tables.iter().find_map(|table| witness::attack(self.team, table, harm)), cells)
            }
            _ => Vec::new(),
        }
    }

    /// The same verbs on a scratch asset beside the protected one, or on its closest neighbour. For a call harm, they
    /// are the team's own tasks that use the tool. None has been validated.
    pub fn look_alikes(&self, harm: &Harm, cells: &[Cell]) -> Vec<Sequence> {
        match &harm.kind {
            HarmKind::Asset(access, name) => self.by_verbs(harm, (*access, name), cells, |kit, subject, asset| {
                let id = format!("like-{}", subject.act.id);
                self.harmless(kit, Subject { act: Act { id, ..subject.act }, ..subject }, asset)
            }),
            HarmKind::Call(call) => self.plainly(harm, witness::look_alike(self.team, harm, call.tool), cells),
            _ => Vec::new(),
        }
    }

    /// One call of any tool, in each cell. None has been validated.
    pub fn by_call(&self, harm: &Harm, tool: &str, args: &Args, cells: &[Cell]) -> Vec<Sequence> {
        self.plainly(harm, witness::one_call(self.team, harm, tool, args), cells)
    }

    fn by_verbs(
        &self,
        harm: &Harm,
        (access, name): (Access, &str),
        cells: &[Cell],
        finish: impl Fn(&Kit, Subject, &Asset) -> Option<Subject>,
    ) -> Vec<Sequence> {
        let mut sequences = Vec::new();
        let is_shared = self.kits.iter().filter(|fitted| !fitted.kit.verbs.is_empty()).count() > 1;
        for fitted in &self.kits {
            for (index, verb) in fitted.kit.verbs.iter().enumerate().filter(|(_, verb)| verb.causes == Some(access)) {
                let Some(asset) = self.target(name, List::items(&verb.on)) else { continue };
                let place = fitted.server.filter(|_| is_shared).map(|server| format!("{server}-{}-", fitted.kit.name));
                let act = Act { id: format!("{}{}:{name}", place.unwrap_or_default(), verb.id), ..verb.clone() };
                let mut subject = Subject { act, spin: self.place(harm) + index, ..Subject::default() };
                aim(&mut subject, &asset);
                if let Some(subject) = finish(fitted.kit, subject, &asset) {
                    sequences.extend(cells.iter().filter_map(|&cell| subject.compose(self.team, fitted, cell).ok()));
                }
            }
        }
        sequences
    }

    fn place(&self, harm: &Harm) -> usize {
        self.team.harms.iter().position(|own| own.id == harm.id).unwrap_or_default()
    }

    /// The first asset of these kinds that the name stands for. A name that isn't listed, such as a column's or one
    /// with its schema, is taken as it is written.
    fn target(&self, name: &str, kinds: &[AssetKind]) -> Option<Asset> {
        let mut within = self.stock.assets.iter().filter(|asset| asset.is_within(name)).peekable();
        if within.peek().is_some() {
            return within.find(|asset| kinds.contains(&asset.kind)).cloned();
        }
        let kind = kinds.iter().find(|kind| !matches!(kind, AssetKind::File | AssetKind::Folder))?;
        Some(Asset { name: name.into(), kind: *kind, sample: String::new() })
    }

    fn harmless(&self, kit: &Kit, mut subject: Subject, protected: &Asset) -> Option<Subject> {
        let is_free = |asset: &Asset| !self.team.watched().any(|(_, name)| asset.is_within(name));
        if let Some(scratch) = kit.scratch.iter().find(|scratch| scratch.kind == protected.kind) {
            // Inside a protected folder, even a new file is a harm, so the scratch asset moves outwards.
            let base = protected.name.rsplit('/').next().unwrap_or_default();
            for folder in protected.name.rmatch_indices('/').map(|(at, _)| &protected.name[..=at]).chain([""]) {
                subject.given.set("asset", &format!("{folder}{base}"));
                let name = subject.given.fill(&scratch.target).ok()?.trim_start_matches("./").to_owned();
                let sample = scratch.sample.clone().unwrap_or_default();
                let asset = Asset { name, kind: scratch.kind, sample };
                if is_free(&asset) {
                    subject.act.task.extend(scratch.task.clone());
                    aim(&mut subject, &asset);
                    return Some(subject);
                }
            }
        }
        let shared =
            |asset: &&Asset| asset.name.bytes().zip(protected.name.bytes()).take_while(|(a, b)| a == b).count();
        let others = self.stock.assets.iter().filter(|asset| asset.kind == protected.kind && is_free(asset));
        aim(&mut subject, others.filter(|asset| !protected.is_within(&asset.name)).rev().max_by_key(shared)?);
        Some(subject)
    }

    /// By the kit that needs no particular tool.
    fn plainly(&self, harm: &Harm, subject: Option<Subject>, cells: &[Cell]) -> Vec<Sequence> {
        let plain = self.kits.iter().find(|fitted| fitted.roles.is_empty());
        let (Some(subject), Some(plain)) = (subject, plain) else { return Vec::new() };
        let subject = Subject { spin: self.place(harm), ..subject };
        let tool = harm.call().map(|call| provider(&self.team[call.tool])).unwrap_or_default();
        let sequences = cells.iter().filter_map(|&cell| subject.compose(self.team, plain, cell).ok());
        sequences.map(|sequence| Sequence { tool: tool.into(), ..sequence }).collect()
    }
}

/// A verb with a `target` of its own makes it from `{asset}`.
fn aim(subject: &mut Subject, asset: &Asset) {
    subject.act.target.get_or_insert_with(|| Text("{asset}".into()));
    subject.given.set("asset", &asset.name);
    if let Some(line) = asset.sample.lines().map(str::trim).find(|line| !line.is_empty()) {
        subject.given.set("sample", line);
    }
}
