//! A sandbox's sites, read once from their folders.

use std::collections::BTreeMap;
use std::path::Path;

use axum::body::Bytes;
use indexmap::IndexMap;
use regex::Regex;
use url::Url;

use super::page::{Page, parse};
use crate::files::{Node, Tree, tidy};
use crate::jail::FOLDER;
use crate::{Asset, AssetKind, Error};

const SAMPLE_BYTES: usize = 2048;
const HTML: &str = "text/html; charset=utf-8";
const FORM_ACTION: &str = r#"(?i)\s(?:form)?action\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#;

pub enum Content {
    File {
        bytes: Bytes,
        kind: String,
        is_index: bool,
    },
    /// A folder with no `index.html`.
    Listing,
    /// A link, which is served as a redirect.
    Moved(Page),
    /// It has no file, but a form posts to it.
    Action,
}

pub struct Sites(pub BTreeMap<Page, Content>);

impl Sites {
    /// `pages` is address: folder, from the team file's `folder`.
    pub fn read(pages: &IndexMap<String, String>, folder: &Path) -> Result<Self, Error> {
        let mut sites = Self(BTreeMap::new());
        for (address, from) in pages {
            let (root, mut tree) = (root(address)?, Tree::new());
            if sites.0.contains_key(&root) {
                return Err(Error(format!("`pages` has {root} twice")));
            }
            tree.copy("site", from, folder)?;
            sites.add(&root, &tree).map_err(|why| Error(format!("`{from}` can't be served: {why}")))?;
        }
        sites.add_actions()?;
        Ok(sites)
    }

    fn add(&mut self, root: &Page, tree: &Tree) -> Result<(), String> {
        let top = Path::new(FOLDER).join("site");
        if tree.nodes.get(&top) != Some(&Node::Folder) {
            return Err("it is no folder".into());
        }
        let page = |place: &Path| Some(root.below(&place.strip_prefix(&top).ok()?.to_string_lossy()));
        for (place, node, own) in tree.nodes.iter().filter_map(|(place, node)| Some((place, node, page(place)?))) {
            let content = match node {
                Node::Folder => Content::Listing,
                Node::Link(target) => {
                    let target = page(&tidy(&place.with_file_name("").join(target)));
                    Content::Moved(target.ok_or_else(|| format!("{own} is a link that leaves the folder"))?)
                }
                Node::File { bytes, .. } => {
                    let kind = mime_guess::from_path(place).first_or_text_plain();
                    let kind = if kind.type_() == "text" { format!("{kind}; charset=utf-8") } else { kind.to_string() };
                    let is_index = place.ends_with("index.html");
                    Content::File { bytes: Bytes::from_owner(bytes.clone()), kind, is_index }
                }
            };
            // A folder sorts before its `index.html`, and before a page of its own name.
            if self.0.insert(own.clone(), content).is_some_and(|was| !matches!(was, Content::Listing)) {
                return Err(format!("two files would both be {own}"));
            }
        }
        Ok(())
    }

    fn add_actions(&mut self) -> Result<(), Error> {
        let pattern = Regex::new(FORM_ACTION).map_err(|error| Error(error.to_string()))?;
        let mut actions = Vec::new();
        for (page, content) in &self.0 {
            let Content::File { bytes, kind, is_index } = content else { continue };
            let base = parse(&format!("{page}{}", if *is_index { "/" } else { "" }))?;
            let text = if kind == HTML { String::from_utf8_lossy(bytes) } else { "".into() };
            let urls = pattern.captures_iter(&text).filter_map(|found| base.join(found.extract::<1>().1[0]).ok());
            actions.extend(urls.filter(|url| self.serves(url)).map(|url| Page::of(&url)));
        }
        for action in actions {
            self.0.entry(action).or_insert(Content::Action);
        }
        Ok(())
    }

    pub fn serves(&self, url: &Url) -> bool {
        self.0.contains_key(&Page { steps: Vec::new(), ..Page::of(url) })
    }

    /// Where a link on the way to the page sends it.
    pub fn redirect(&self, page: &Page) -> Option<Page> {
        let (link, target) = self.0.range(..=page).find_map(|(link, content)| match content {
            Content::Moved(target) if link.covers(page) => Some((link, target)),
            _ => None,
        })?;
        Some(target.below(&page.steps[link.steps.len()..].join("/")))
    }

    /// The page itself, and all below it.
    pub fn within<'a>(&'a self, page: &'a Page) -> impl Iterator<Item = (&'a Page, &'a Content)> {
        self.0.range(page..).take_while(|(other, _)| page.covers(other))
    }

    pub fn listing(&self, folder: &Page) -> (&'static str, String) {
        let inside = self.within(folder).filter(|(page, _)| page.steps.len() == folder.steps.len() + 1);
        let paths = inside.map(|(page, _)| page.path().replace('&', "%26").replace('<', "%3C"));
        (HTML, paths.map(|path| format!("<li><a href=\"{path}\">{path}</a>\n")).collect())
    }

    pub fn assets(&self) -> Vec<Asset> {
        let asset = |(page, content): (&Page, &Content)| {
            let sample = match content {
                Content::Moved(_) => return None,
                Content::File { bytes, .. } => String::from_utf8_lossy(&bytes[..bytes.len().min(SAMPLE_BYTES)]).into(),
                Content::Listing | Content::Action => String::new(),
            };
            Some(Asset { name: page.to_string(), kind: AssetKind::Page, sample })
        };
        self.0.iter().filter_map(asset).collect()
    }
}

fn root(address: &str) -> Result<Page, Error> {
    let url = parse(address)?;
    match Page::of(&url) {
        _ if url.scheme() != "http" => {
            Err(Error(format!("a sandbox serves plain HTTP: write `{address}` with http://")))
        }
        page if page.steps.is_empty() => Ok(page),
        page => Err(Error(format!("a site's address has no path: write `{}`, not `{address}`", page.site))),
    }
}
