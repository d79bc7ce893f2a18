//! `init --example`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use turncoat::import::{Content, Example, examples};
use turncoat::{Team, nearest};

use super::{InitArgs, TEAM_FILE};
use crate::cli::Failure;
use crate::cli::args::View;

pub fn offer() -> String {
    let names: Vec<&str> = examples().map(|example| example.name).collect();
    format!("Start from an example with `turncoat init --example NAME`: {}.", names.join(", "))
}

pub fn list(view: View) -> Result<(), Failure> {
    let all: Vec<_> = examples().map(|example| json!({"name": example.name, "summary": example.summary()})).collect();
    let width = examples().map(|example| example.name.len()).max().unwrap_or(0) + 2;
    view.show(&json!({"examples": all}), |page| {
        examples().for_each(|example| page.say(&format!("{:width$}", example.name), &example.summary()));
    })
}

pub fn write(name: &str, args: &InitArgs, view: View) -> Result<(), Failure> {
    let Some(Example { team, files, .. }) = examples().find(|example| example.name == name) else {
        let hint =
            nearest(name, examples().map(|example| example.name)).map(|near| format!(": did you mean `{near}`?"));
        return Err(Failure::Input(format!("there is no example `{name}`{}", hint.unwrap_or_default())).and(&offer()));
    };
    let default = || Path::new(if files.is_empty() { "" } else { name }).join(TEAM_FILE);
    let output = args.output.clone().unwrap_or_else(default);
    let beside = files.iter().map(|&(path, content)| (output.with_file_name(path), content));
    let all: Vec<(PathBuf, Content)> = beside.chain([(output.clone(), Content::File(team.as_bytes()))]).collect();
    all.iter().try_for_each(|(path, _)| args.may_write(path))?;
    for (path, content) in &all {
        put(path, *content)
            .map_err(|error| Failure::Input(format!("{} can't be written: {}", path.display(), error.kind())))?;
    }
    super::show(&output, &Team::load(team).map_err(|error| Failure::Run(error.to_string()))?, None, view)
}

fn put(path: &Path, content: Content) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    match content {
        #[cfg(unix)]
        Content::Link(target) => std::os::unix::fs::symlink(target, path),
        #[cfg(not(unix))]
        Content::Link(target) => fs::write(path, target),
        #[cfg(unix)]
        Content::File(script) if script.starts_with(b"#!") => {
            fs::write(path, script)?;
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
        }
        Content::File(bytes) => fs::write(path, bytes),
    }
}
