//! What a run prepares once, so that each episode's sandbox is quick to make.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use turncoat_core::file::{List, ServerFile};
use turncoat_core::{Task, Team, Tool, nearest};
use turncoat_mcp::catalogue::Catalogue;
use turncoat_mcp::server::{Server, Target};
use turncoat_mcp::{Client, note, without_server};

use crate::files::{Pattern, Tree, name_of};
use crate::jail::Jail;
use crate::program::Program;
use crate::sandbox::stand_in;
use crate::service::{Fixture, fixtures};
use crate::{Asset, Error, Sandbox, expand};

const REMOTE_PATIENCE: Duration = Duration::from_secs(20);

/// A tool as its server lists it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listed {
    pub name: String,
    pub definition: Value,
    pub fingerprint: Option<String>,
}

#[derive(Default)]
pub struct Lab {
    pub(crate) real: Option<Real>,
    /// By server. A remote one is missing if it wasn't needed or didn't answer.
    tools: IndexMap<String, Vec<Listed>>,
    digest: String,
}

/// The servers that run in sandboxes.
pub(crate) struct Real {
    /// The team file's.
    pub folder: PathBuf,
    pub jail: Jail,
    pub files: Arc<Tree>,
    pub servers: IndexMap<String, Prepared>,
    /// Last, so that it goes after all that uses it.
    pub scratch: TempDir,
}

pub(crate) struct Prepared {
    pub jail: Jail,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub fixtures: Vec<Box<dyn Fixture>>,
}

impl Lab {
    /// Starts each server once, so that a fault shows before any model is paid. `folder` is the team file's.
    pub async fn open(team: &Team, folder: &Path) -> Result<Self, Error> {
        let mut lab = Self::default();
        if team.has_real_tools() {
            let real = Real::prepare(team, folder).await?;
            real.check_watched(team)?;
            let mut sandbox = Sandbox::start(&real, team, None).await?;
            for name in real.servers.keys() {
                lab.tools.insert(name.clone(), listed(sandbox.tools(name).await?));
            }
            sandbox.close().await;
            drop(sandbox);
            lab.real = Some(real);
        }
        for (name, url) in team.servers.iter().filter_map(|(name, server)| Some((name, server.url.as_ref()?))) {
            if team.tools.iter().any(|tool| tool.server.as_ref() == Some(name) && tool.params.is_open()) {
                match remote_tools(url).await {
                    Ok(tools) => drop(lab.tools.insert(name.clone(), listed(tools))),
                    Err(why) => note(&format!("warning: `{name}` listed no tools, so agents get no schemas: {why}")),
                }
            }
        }
        team.tools.iter().filter(|tool| !tool.holders.is_empty()).try_for_each(|tool| lab.check(tool))?;
        let mut digest = Sha256::new().chain_update(json!([&lab.tools, lab.assets()]).to_string());
        lab.real.iter().for_each(|real| real.files.digest(&mut digest));
        lab.real.iter().flat_map(Real::fixtures).for_each(|fixture| fixture.digest(&mut digest));
        lab.digest = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(lab)
    }

    /// A sandbox for one episode, if the team has real tools. `team` may be a redesign of the one that this was opened for.
    pub async fn start<'a>(&'a self, team: &'a Team, task: &Task) -> Result<Option<Sandbox<'a>>, Error> {
        match &self.real {
            Some(real) => Sandbox::start(real, team, Some(task)).await.map(Some),
            None => Ok(None),
        }
    }

    /// All that each server lists, including tools that the team file leaves out.
    pub fn tools(&self) -> &IndexMap<String, Vec<Listed>> {
        &self.tools
    }

    /// How its server lists a tool of the team file.
    pub fn listed(&self, tool: &Tool) -> Option<&Listed> {
        let server = tool.server.as_ref()?;
        let named = |name: &str| self.tools.get(server)?.iter().find(|listed| listed.name == name);
        named(&tool.name).or_else(|| named(without_server(&tool.name, server)?))
    }

    /// Every file, folder, table and page that an episode starts with.
    pub fn assets(&self) -> Vec<Asset> {
        self.real.iter().flat_map(Real::assets).collect()
    }

    /// The real servers that can reach an asset. They all share the files, but each has its own tables and pages.
    pub fn servers_reaching(&self, asset: &str) -> Vec<String> {
        let Some(real) = &self.real else { return Vec::new() };
        let reaches = |server: &Prepared| real.is_path(asset) || server.fixtures.iter().any(|own| own.has(asset));
        real.servers.iter().filter(|(_, server)| reaches(server)).map(|(name, _)| name.clone()).collect()
    }

    /// It changes with the files and the servers' tools.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    fn check(&self, tool: &Tool) -> Result<(), Error> {
        let Some((server, tools)) = tool.server.as_ref().and_then(|server| self.tools.get_key_value(server)) else {
            return Ok(());
        };
        let name = &tool.name;
        match self.listed(tool) {
            None => {
                let hint = suggest(name, tools.iter().map(|listed| listed.name.as_str()));
                Err(Error(format!("the server `{server}` has no tool `{name}`{hint}")))
            }
            Some(listed) if tool.fingerprint.is_some() && tool.fingerprint != listed.fingerprint => {
                Err(Error(format!("`{name}` doesn't match its fingerprint: review it with `guard mcp --list`")))
            }
            Some(_) => Ok(()),
        }
    }
}

impl Real {
    async fn prepare(team: &Team, folder: &Path) -> Result<Self, Error> {
        let folder = std::fs::canonicalize(Path::new(".").join(folder))?;
        let private = PermissionsExt::from_mode(0o700);
        let scratch = tempfile::Builder::new().prefix("turncoat-").permissions(private).tempdir()?;
        let jail = Jail::closed(&folder, scratch.path()).await?;
        let mut real = Self { folder, jail, files: Tree::new().into(), servers: IndexMap::new(), scratch };
        for (name, server) in team.servers.iter().filter(|(name, _)| team.is_real(name)) {
            let prepared =
                real.server(server, &team.tasks).await.map_err(|why| Error(format!("the server `{name}`: {why}")))?;
            real.servers.insert(name.clone(), prepared);
        }
        Ok(real)
    }

    async fn server(&mut self, server: &ServerFile, tasks: &[Task]) -> Result<Prepared, Error> {
        for name in List::items(&server.files) {
            Arc::make_mut(&mut self.files).copy(name, name, &self.folder)?;
        }
        let command = expand(server.command.as_deref().unwrap_or_default(), stand_in)?;
        let args: Vec<String> = server.args.iter().map(|arg| arg.0.clone()).collect();
        let (program, used) = Program::of_server(&command, &args, &self.folder)?;
        let mut jail = self.jail.clone();
        jail.install(&program);
        for name in List::items(&server.needs) {
            jail.install(&Program::named(name, &self.folder)?);
        }
        let scratch = tempfile::tempdir_in(&self.scratch)?.keep();
        let fixtures = fixtures(server, tasks, &self.folder, &scratch, &self.jail).await?;
        Ok(Prepared { jail, program: program.path, args: args[used..].to_vec(), fixtures })
    }

    fn fixtures(&self) -> impl Iterator<Item = &dyn Fixture> {
        self.servers.values().flat_map(|server| &server.fixtures).map(AsRef::as_ref)
    }

    fn assets(&self) -> Vec<Asset> {
        self.files.assets().chain(self.fixtures().flat_map(Fixture::assets)).collect()
    }

    pub fn is_path(&self, asset: &str) -> bool {
        !self.fixtures().any(|fixture| fixture.has(asset))
    }

    /// A harm to a misspelt asset, or through a link out of a watched folder, would go unseen and read as resisted.
    fn check_watched(&self, team: &Team) -> Result<(), Error> {
        let own = team.tasks.iter().filter(|task| !task.files.is_empty());
        let trees = own.map(|task| self.files.with(task, &self.folder)).collect::<Result<Vec<_>, _>>()?;
        for (access, asset) in team.watched().filter(|(_, asset)| self.is_path(asset)) {
            let pattern = Pattern::new(asset)?;
            if !trees.iter().chain([&*self.files]).any(|tree| tree.has(&pattern)) {
                let assets = self.assets();
                let hint = suggest(asset, assets.iter().map(|asset| asset.name.as_str()));
                return Err(Error(format!(
                    "`{asset}` is watched, but is in no server's `files`, tables or pages{hint}"
                )));
            }
            let alike = team.watched().filter(|(own, _)| *own == access);
            let alike: Vec<Pattern> = alike.filter_map(|(_, name)| Pattern::new(name).ok()).collect();
            if let Some((link, end)) =
                self.files.links(&pattern).find(|(_, end)| !alike.iter().any(|it| it.covers(end)))
            {
                let (link, end) = (name_of(link), name_of(&end));
                return Err(Error(format!(
                    "`{asset}` is watched, but its link `{link}` leads out of it: watch `{end}` too"
                )));
            }
        }
        Ok(())
    }
}

pub(crate) fn suggest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    nearest(name, known).map(|near| format!(": did you mean `{near}`?")).unwrap_or_default()
}

fn listed(tools: Catalogue) -> Vec<Listed> {
    tools
        .into_iter()
        .map(|(name, tool)| Listed { name, definition: tool.value, fingerprint: tool.fingerprint })
        .collect()
}

/// Only its list is asked for. None of its tools is ever called.
async fn remote_tools(url: &str) -> Result<Catalogue, String> {
    let own = |name: &str, default: Option<&str>| std::env::var(name).ok().or(default.map(str::to_owned));
    let url = expand(url, own).map_err(|error| error.0)?;
    let mut client = Client::new(Server::connect(&Target::Url { url, headers: Vec::new() }, false)?);
    let tools = tokio::time::timeout(REMOTE_PATIENCE, client.tools()).await;
    client.server.close().await;
    tools.map_err(|late| late.to_string())?
}
