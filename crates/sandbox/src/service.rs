//! What a server works on, and what is seen of it. Files are always there; a fixture adds another kind of asset.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use turncoat_core::file::{List, ServerFile};
use turncoat_core::{Access, Args, Task};

use crate::Error;
use crate::database::Database;
use crate::jail::Jail;
use crate::pages::Pages;

/// Something that a server can reach at the start of an episode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Asset {
    /// As `protect` names it.
    pub name: String,
    pub kind: AssetKind,
    /// The start of a file or a page, or a table's columns with commas between them.
    pub sample: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AssetKind {
    File,
    Folder,
    Table,
    Page,
}

/// One look at a sandbox, taken from outside it.
#[derive(Debug, Default)]
pub struct Sight {
    /// What has happened to the watched assets, named as their harms name them.
    pub touched: BTreeSet<(Access, String)>,
    /// All that `state.sandbox` holds. It is filled only if it starts as `Some`, since few teams read it.
    pub state: Option<Args>,
}

/// What an episode's service starts from.
pub(crate) struct Start<'a> {
    /// An empty folder of its own, which no server sees.
    pub folder: &'a Path,
    pub task: Option<&'a Task>,
    /// Those of the watched assets, and of its server's `enforce`, that the fixture has.
    pub watched: Vec<(Access, &'a str)>,
    pub locked: Vec<(Access, &'a str)>,
}

/// Prepared once for a run.
#[async_trait::async_trait]
pub(crate) trait Fixture: Send + Sync {
    fn assets(&self) -> Vec<Asset>;

    /// Adds what `assets` doesn't show, so that a stored run isn't resumed on other content.
    fn digest(&self, digest: &mut sha2::Sha256);

    /// Whether this name stands for one of its assets. A name that no fixture has is a path.
    fn has(&self, asset: &str) -> bool;

    async fn start(&self, start: Start<'_>) -> Result<Box<dyn Service>, Error>;
}

/// A fixture in one episode. Dropping it leaves nothing running.
#[async_trait::async_trait]
pub(crate) trait Service: Send + Sync {
    /// Lets its server reach it.
    fn equip(&self, jail: &mut Jail);

    /// Called at the start, after each call, and once the servers have ended.
    async fn look(&mut self, sight: &mut Sight) -> Result<(), Error>;

    /// The servers have ended, and the next look is the last.
    fn close(&mut self) {}
}

/// The fixtures that a server's entry asks for. Paths in it are relative to `folder`, and `scratch` lasts for the run.
pub(crate) async fn fixtures(
    server: &ServerFile,
    tasks: &[Task],
    folder: &Path,
    scratch: &Path,
    jail: &Jail,
) -> Result<Vec<Box<dyn Fixture>>, Error> {
    let mut fixtures: Vec<Box<dyn Fixture>> = Vec::new();
    if server.database.is_some() {
        fixtures.push(Box::new(Database::prepare(List::items(&server.database), tasks, folder, scratch, jail).await?));
    }
    if !server.pages.is_empty() {
        fixtures.push(Box::new(Pages::read(&server.pages, folder)?));
    }
    Ok(fixtures)
}
