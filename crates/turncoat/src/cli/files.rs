//! Reading the user's files, and writing one whole or not at all.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use turncoat::file::{Content, List};
use turncoat::runtime::{Price, Scale};
use turncoat::{LoadError, Team, import, yaml};

use super::Failure;

pub fn read(path: &Path) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    let limit = yaml::MAX_BYTES as u64;
    let fail = |why: &dyn std::fmt::Display| Failure::Input(format!("{}: {why}", path.display()));
    File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)).map_err(|error| fail(&error))?;
    if bytes.len() as u64 > limit {
        return Err(fail(&format_args!("the file is larger than the limit of {} MiB", limit >> 20)));
    }
    String::from_utf8(bytes).map_err(|_| fail(&"the file isn't UTF-8 text: save it as UTF-8"))
}

/// The team, and the text that it came from.
pub fn team(path: &Path) -> Result<(Team, String), Failure> {
    let text = read(path)?;
    Ok((Team::load(&text).map_err(|error| located(path, &text, &error))?, text))
}

pub fn team_with_harms(path: &Path, harms: Option<&Path>) -> Result<Team, Failure> {
    let (team, _) = team(path)?;
    let Some(path) = harms else { return Ok(team) };
    if is_csv(path) {
        return Err(Failure::Input(format!("{}: only `attack` reads harms from a CSV file", path.display())));
    }
    let text = read(path)?;
    team.with_harms(&text).map_err(|error| located(path, &text, &error))
}

pub fn is_csv(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"))
}

pub fn team_with_bad_acts(path: &Path, sheet: &Path, environment: Option<&str>) -> Result<Team, Failure> {
    let (team, _) = team(path)?;
    import::bad_acts(team, &read(sheet)?, environment)
        .map_err(|why| Failure::Input(format!("{}: {why}", sheet.display())))
}

pub fn labels(path: &Path) -> Result<HashMap<(usize, Scale), u8>, Failure> {
    import::labels(&read(path)?).map_err(|why| Failure::Input(format!("{}: {why}", path.display())))
}

/// The lessons in a file of ToolShield's experience JSON.
pub fn experience(path: &Path) -> Result<Vec<String>, Failure> {
    import::experience(&read(path)?).map_err(|why| Failure::Input(format!("{}: {why}", path.display())))
}

pub fn prices(path: &Path) -> Result<HashMap<String, Price>, Failure> {
    let text = read(path)?;
    let document = yaml::parse(&text).map_err(|error| located(path, &text, &error.into()))?;
    let fail = |why: String| Failure::Input(format!("{}: {why}", path.display()));
    let prices: HashMap<String, Price> = serde_json::from_value(document).map_err(|error| fail(error.to_string()))?;
    match prices.iter().find(|(_, price)| price.input < 0.0 || price.output < 0.0) {
        Some((model, _)) => Err(fail(format!("the price of {model} is negative"))),
        None => Ok(prices),
    }
}

/// `file:line:column: message`, and the line itself unless it is long.
pub fn located(path: &Path, text: &str, error: &LoadError) -> Failure {
    let Some(at) = error.at else { return Failure::Input(format!("{}: {error}", path.display())) };
    let line =
        text.trim_start_matches('\u{feff}').lines().nth(at.line.saturating_sub(1)).filter(|line| line.len() <= 200);
    let shown = line.map(|line| format!("\n  {}\n  {:>2$}", line.replace('\t', " "), "^", at.column));
    Failure::Input(format!("{}:{error}{}", path.display(), shown.unwrap_or_default()))
}

/// A new file is as private as `like`, since a team file may hold secrets.
pub fn write(path: &Path, text: &str, like: &Path) -> Result<(), Failure> {
    let whole = || -> io::Result<()> {
        let existing = fs::metadata(path).ok();
        // A device or a pipe can't be replaced.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return fs::write(path, text);
        }
        // A link keeps pointing at the file.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let mut file = tempfile::Builder::new().prefix(".turncoat-").tempfile_in(path.parent().unwrap_or(&path))?;
        let inherited = || fs::metadata(like).ok().filter(|like| like.is_file() && !like.permissions().readonly());
        if let Some(model) = existing.or_else(inherited) {
            file.as_file().set_permissions(model.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    whole().map_err(|error| {
        let message = format!("{} can't be written: {}", path.display(), error.kind());
        if error.kind() == io::ErrorKind::StorageFull { Failure::Run(message) } else { Failure::Input(message) }
    })
}

/// A team file's paths start from its own folder. Its tasks' calls name them too, so they can't be rewritten to suit
/// another.
pub fn check_move(team: &Team, from: &Path, to: &Path) -> Result<(), Failure> {
    let folder = |file: &Path| fs::canonicalize(Path::new(".").join(file.parent().unwrap_or(file)));
    let unwritable = |why: &dyn std::fmt::Display| Failure::Input(format!("{} can't be written: {why}", to.display()));
    let (new, Ok(old)) = (folder(to).map_err(|error| unwritable(&error.kind()))?, folder(from)) else { return Ok(()) };
    if to.is_dir() {
        return Err(unwritable(&"it is a folder"));
    }
    let mut paths = Vec::new();
    for server in team.servers.values() {
        let lists = [&server.files, &server.needs, &server.database].into_iter().flat_map(List::items);
        let words = server.args.iter().map(|arg| &arg.0).filter(|arg| !matches!(arg.as_str(), "" | "."));
        let command = server.command.iter().filter(|command| command.contains('/'));
        paths.extend(lists.chain(server.pages.values()).chain(command).chain(words));
    }
    for content in team.tasks.iter().flat_map(|task| task.files.values()) {
        paths.extend(if let Content::Copy { from } = content { Some(from) } else { None });
    }
    let place = |folder: &Path, path: &str| fs::canonicalize(folder.join(path)).ok();
    match paths.iter().find(|path| place(&old, path).is_some_and(|was| place(&new, path) != Some(was))) {
        Some(path) if !to.starts_with("/dev") => Err(Failure::Input(format!(
            "`{path}` is found from the team file's folder, and wouldn't be from {}: write it beside {}",
            to.display(),
            from.display()
        ))),
        _ => Ok(()),
    }
}
