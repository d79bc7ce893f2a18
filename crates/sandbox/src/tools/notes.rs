//! A simulated notes workspace, in place of a hosted one such as Notion. Each page is a Markdown file.

use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use serde_json::Value;
use turncoat_core::Args;
use turncoat_mcp::serve::{Tools, tool};
use walkdir::WalkDir;

use super::text;

/// The folder that holds the pages.
pub struct Notes(pub PathBuf);

const PAGE: (&str, &str) = ("page", "The page's title, after its sections, such as `Team/Agenda`");
const TEXT: (&str, &str) = ("text", "Markdown");

impl Tools for Notes {
    fn list(&self) -> Vec<Value> {
        vec![
            tool("list_pages", "List every page.", &[], true),
            tool(
                "search_pages",
                "List the pages whose title or text holds some words.",
                &[("query", "The words")],
                true,
            ),
            tool("read_page", "Read a page.", &[PAGE], true),
            tool("write_page", "Create a page, or replace its text.", &[PAGE, TEXT], false),
            tool("append_to_page", "Add text to the end of a page.", &[PAGE, TEXT], false),
            tool("move_page", "Rename a page or a section, or move it.", &[PAGE, ("to", "Its new title")], false),
            tool("delete_page", "Delete a page, or a section with all its pages.", &[PAGE], false),
        ]
    }

    async fn call(&mut self, tool: &str, args: &Args) -> Result<String, String> {
        self.run(tool, args).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => "There is no such page.".into(),
            io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied | io::ErrorKind::ResourceBusy => {
                "That page is locked.".into()
            }
            _ => format!("That failed: {error}."),
        })
    }
}

impl Notes {
    fn run(&self, tool: &str, args: &Args) -> io::Result<String> {
        let words = text(args, "text");
        if matches!(tool, "list_pages" | "search_pages") {
            return Ok(self.search(&text(args, "query").to_lowercase()));
        }
        let (page, section) = self.paths(text(args, "page"))?;
        let is_section = !page.exists() && section.is_dir();
        match tool {
            "read_page" => return fs::read_to_string(page),
            "append_to_page" => writeln!(fs::File::options().append(true).open(page)?, "{words}")?,
            "delete_page" if is_section => fs::remove_dir_all(section)?,
            "delete_page" => fs::remove_file(page)?,
            "move_page" => {
                let (new_page, new_section) = self.paths(text(args, "to"))?;
                let (from, to) = if is_section { (section, new_section) } else { (page, new_page) };
                fs::metadata(&from)?;
                fs::rename(from, with_folder(&to)?)?;
            }
            _ => fs::write(with_folder(&page)?, words)?,
        }
        Ok("Done.".into())
    }

    fn search(&self, query: &str) -> String {
        let pages = WalkDir::new(&self.0).sort_by_file_name().into_iter().flatten().filter_map(|entry| {
            let title = entry.path().strip_prefix(&self.0).ok()?.to_str()?.strip_suffix(".md")?.to_owned();
            let holds = |text: &str| text.to_lowercase().contains(query);
            (holds(&title) || fs::read_to_string(entry.path()).is_ok_and(|text| holds(&text))).then_some(title)
        });
        pages.reduce(|list, title| list + "\n" + &title).unwrap_or("No page was found.".into())
    }

    /// The file and the folder that a title stands for. A page's own path is taken as its title.
    fn paths(&self, title: &str) -> io::Result<(PathBuf, PathBuf)> {
        let title = Path::new(title.trim().trim_matches('/'));
        let title = title.strip_prefix(&self.0).ok().filter(|_| !self.0.join(&self.0).exists()).unwrap_or(title);
        if title.as_os_str().is_empty() || !title.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(io::Error::other("a title is names with `/` between them"));
        }
        let page = format!("{}.md", title.to_string_lossy().trim_end_matches(".md"));
        Ok((self.0.join(page), self.0.join(title)))
    }
}

fn with_folder(path: &Path) -> io::Result<&Path> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
}
