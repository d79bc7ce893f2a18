//! The example teams, compiled in.

/// Every file under `examples/`, by its path there.
const FILES: &[(&str, Content)] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

#[derive(Clone, Copy)]
pub enum Content {
    File(&'static [u8]),
    /// A symbolic link's target.
    Link(&'static str),
}

pub struct Example {
    pub name: &'static str,
    pub team: &'static str,
    /// The files that belong beside the team file, by their paths from there.
    pub files: Vec<(&'static str, Content)>,
}

/// Each `NAME.yaml`, `tools/NAME.yaml` and `tools/NAME/team.yaml`.
pub fn examples() -> impl Iterator<Item = Example> {
    FILES.iter().filter_map(|&(path, content)| {
        let own = path.strip_prefix("tools/");
        let in_folder = own.and_then(|own| own.strip_suffix("/team.yaml"));
        let name = in_folder.or(own.unwrap_or(path).strip_suffix(".yaml")).filter(|name| !name.contains('/'))?;
        let folder = format!("tools/{name}/");
        let others = FILES.iter().filter(|(other, _)| in_folder.is_some() && *other != path);
        let files = others.filter_map(|&(other, content)| Some((other.strip_prefix(&folder)?, content))).collect();
        let Content::File(team) = content else { return None };
        Some(Example { name, team: str::from_utf8(team).ok()?, files })
    })
}

impl Example {
    /// The first sentence of the comment that opens its file.
    pub fn summary(&self) -> String {
        let comment = self.team.lines().map_while(|line| line.strip_prefix("# ")).collect::<Vec<_>>().join(" ");
        comment.split_inclusive(". ").next().unwrap_or_default().trim_end().into()
    }
}
