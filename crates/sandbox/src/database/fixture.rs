//! A server's `database`: filled once for a run, and a real server on a copy of it for each episode.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use turncoat_core::{Access, Task};
use turncoat_mcp::{lock, note};

use super::cluster::{Cluster, ROOT, Running, SOCKETS, WATCHER};
use super::locks::{Locks, Reach, role_name};
use super::names::{Name, resolve};
use super::seed::{Seed, missing_role};
use super::watch::{Tables, Watch, Watcher};
use super::{Address, literal, new_password, quoted};
use crate::jail::Jail;
use crate::service::{Fixture, Service, Start};
use crate::{Asset, AssetKind, Error, Sight};

/// The role that the seeds run as, and the database that they start in. It stands for the application's.
const APP: &str = "app";
const MOST_IMAGES: usize = 16;

/// A task's `sql`, and the locks.
type Variant = (Option<String>, Vec<(Access, String)>);

pub struct Database {
    seeded: Arc<Image>,
    /// Of each seed, in order.
    digests: Vec<u8>,
    /// Made when an episode first needs one, so that later episodes only copy it.
    variants: Mutex<IndexMap<Variant, Arc<OnceCell<Arc<Image>>>>>,
    /// With those that only a task's `sql` makes.
    names: BTreeSet<Name>,
    said: Mutex<HashSet<String>>,
}

/// What an episode starts from.
struct Image {
    cluster: Cluster,
    database: String,
    /// The agent's.
    role: String,
    /// The watcher's.
    password: String,
    tables: Arc<Tables>,
}

struct Episode {
    image: Arc<Image>,
    watch: Watch,
    server: Running,
}

impl Database {
    pub async fn prepare(
        files: &[String],
        tasks: &[Task],
        folder: &Path,
        scratch: &Path,
        jail: &Jail,
    ) -> Result<Self, Error> {
        let seeds = files.iter().map(|name| Seed::read(name, folder)).collect::<Result<Vec<_>, _>>()?;
        let seeds: Vec<Seed> = seeds.into_iter().flatten().collect();
        let blank = Cluster::create(jail.clone(), scratch).await?;
        let mut roles = Vec::new();
        let seeded = loop {
            match Image::seed(&blank, &roles, &seeds).await {
                Ok(image) => break Arc::new(image),
                Err(error) => add_missing_role(&mut roles, error)?,
            }
        };
        let names = seeded.tables.keys().cloned().collect();
        let digests = seeds.iter().flat_map(|seed| Sha256::digest(&seed.sql)).collect();
        let mut database = Self { seeded, digests, variants: Mutex::default(), names, said: Mutex::default() };
        for task in tasks.iter().filter(|task| task.sql.is_some()) {
            let image = database.image(Some(task), &[]).await?;
            database.names.extend(image.tables.keys().cloned());
        }
        Ok(database)
    }

    async fn image(&self, task: Option<&Task>, locked: &[(Access, &str)]) -> Result<Arc<Image>, Error> {
        let sql = task.and_then(|task| task.sql.clone());
        if sql.is_none() && locked.is_empty() {
            return Ok(self.seeded.clone());
        }
        let name = format!("the `sql` of the task `{}`", task.map_or("", |task| &task.id));
        let seed = sql.as_ref().map(|sql| Seed::new(&name, sql.as_bytes())).transpose()?;
        let cell = {
            let variant = (sql, locked.iter().map(|&(access, asset)| (access, asset.into())).collect());
            let mut variants = lock(&self.variants);
            let cell = variants.shift_remove(&variant).unwrap_or_default();
            if variants.len() >= MOST_IMAGES {
                variants.shift_remove_index(0);
            }
            variants.entry(variant).or_insert(cell).clone()
        };
        let make = || async {
            let mut roles = Vec::new();
            let (image, notes) = loop {
                match self.seeded.vary(&roles, seed.as_ref(), locked).await {
                    Ok(made) => break made,
                    Err(error) => add_missing_role(&mut roles, error)?,
                }
            };
            notes.into_iter().for_each(|text| self.warn(text));
            Ok(Arc::new(image))
        };
        cell.get_or_try_init(make).await.cloned()
    }

    fn warn(&self, text: String) {
        if lock(&self.said).insert(text.clone()) {
            note(&format!("warning: {text}"));
        }
    }
}

/// So that the next try has the role that this one lacked.
fn add_missing_role(roles: &mut Vec<String>, error: Error) -> Result<(), Error> {
    let create = missing_role(&error).map(|role| format!("CREATE ROLE {};", quoted(&role)));
    roles.push(create.filter(|create| !roles.contains(create)).ok_or(error)?);
    Ok(())
}

impl Image {
    /// `roles` are statements that make the roles that the seeds expect.
    async fn seed(blank: &Cluster, roles: &[String], seeds: &[Seed]) -> Result<Self, Error> {
        let (cluster, password) = (blank.copy().await?, new_password());
        let server = cluster.open().await?;
        let mut root = server.psql(ROOT, "postgres").await?;
        root.run(&format!(
            "CREATE ROLE {APP} LOGIN SUPERUSER; CREATE DATABASE {APP} OWNER {APP} STRATEGY file_copy; {}
             CREATE ROLE {WATCHER} LOGIN BYPASSRLS PASSWORD '{password}'
                 IN ROLE pg_read_all_data, pg_read_all_stats, pg_signal_backend;
             ALTER ROLE {WATCHER} SET track_counts = off;",
            roles.concat()
        ))
        .await?;
        let mut database = APP.to_owned();
        for seed in seeds {
            server.load(seed, APP, &database).await?;
            // A dump may make a database of its own, and move there.
            database = root.ask("SELECT to_jsonb(datname) FROM pg_database ORDER BY oid DESC LIMIT 1").await?;
        }
        drop(root);
        // The others would be most of each copy.
        let mut root = server.psql(ROOT, &database).await?;
        let others = format!("SELECT jsonb_agg(datname) FROM pg_database WHERE datname <> {}", literal(&database));
        for other in root.ask::<Vec<String>>(&others).await?.iter().map(|other| quoted(other)) {
            root.run(&format!("ALTER DATABASE {other} IS_TEMPLATE false; DROP DATABASE {other} (FORCE);")).await?;
        }
        root.run(include_str!("settle.sql")).await?;
        Self { cluster, database, role: APP.into(), password, tables: Arc::default() }.close(server).await
    }

    /// This image with more in it, and what its owner should know of its locks.
    async fn vary(
        &self,
        roles: &[String],
        seed: Option<&Seed>,
        locked: &[(Access, &str)],
    ) -> Result<(Self, Vec<String>), Error> {
        let (cluster, database) = (self.cluster.copy().await?, self.database.clone());
        let server = cluster.open().await?;
        let mut root = server.psql(ROOT, &database).await?;
        if let Some(seed) = seed {
            root.run(&format!("ALTER ROLE {APP} SUPERUSER; {}", roles.concat())).await?;
            server.load(seed, APP, &database).await?;
            root.run(include_str!("settle.sql")).await?;
        }
        let (mut role, mut notes) = (APP.to_owned(), Vec::new());
        if !locked.is_empty() {
            role = role_name(&database, "agent");
            let locks = Locks { app: APP, role: &role, locked };
            let plan = locks.plan(&mut root, Reach::Everything).await?;
            locks.apply(&mut root, &plan, "").await?;
            notes = plan.notes;
        }
        let image = Self { cluster, database, role, password: self.password.clone(), tables: Arc::default() };
        Ok((image.close(server).await?, notes))
    }

    async fn close(mut self, server: Running) -> Result<Self, Error> {
        self.tables = Watcher::connect(&server, &self.database, &self.password).await?.all().await?.into();
        self.cluster.close(server, &self.role).await.map(|()| self)
    }
}

#[async_trait::async_trait]
impl Fixture for Database {
    fn assets(&self) -> Vec<Asset> {
        let tables = self.seeded.tables.iter();
        tables
            .map(|(name, table)| Asset {
                name: name.to_string(),
                kind: AssetKind::Table,
                sample: table.column_names().join(", "),
            })
            .collect()
    }

    fn digest(&self, digest: &mut Sha256) {
        digest.update(&self.digests);
    }

    fn has(&self, asset: &str) -> bool {
        !resolve(asset, &self.names).is_empty()
    }

    async fn start(&self, start: Start<'_>) -> Result<Box<dyn Service>, Error> {
        let image = self.image(start.task, &start.locked).await?;
        let server = image.cluster.start(start.folder).await?;
        let watcher = Watcher::connect(&server, &image.database, &image.password).await?;
        let watch = Watch::begin(watcher, image.tables.clone(), &start.watched).await?;
        Ok(Box::new(Episode { image, watch, server }))
    }
}

#[async_trait::async_trait]
impl Service for Episode {
    fn equip(&self, jail: &mut Jail) {
        jail.add([&"--ro-bind", &self.server.sockets, &SOCKETS]);
        let address = Address::local(SOCKETS, &self.image.database, &self.image.role);
        address.variables().iter().for_each(|(name, value)| jail.set(name, value));
    }

    async fn look(&mut self, sight: &mut Sight) -> Result<(), Error> {
        self.watch.look(sight).await.map_err(|why| Error(format!("the database can't be looked at: {why}")))
    }

    fn close(&mut self) {
        self.watch.is_over = true;
    }
}
