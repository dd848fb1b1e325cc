use std::{
    fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use rackwright_e2e::checkout;

pub fn root() -> PathBuf {
    checkout("").canonicalize().unwrap()
}

/// Those of the folders below it too.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// A piece of a file, with `FILE:LINE` to find it by.
pub struct Excerpt {
    pub place: String,
    pub text: String,
}

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    /// Of its headings.
    pub anchors: Vec<String>,
    /// The targets of its links and images.
    pub links: Vec<Excerpt>,
    /// Its fenced blocks, each with the words after the fence.
    pub blocks: Vec<(String, Excerpt)>,
}

impl Page {
    /// The README first.
    pub fn all() -> Vec<Self> {
        let docs =
            files(&root().join("docs")).into_iter().filter(|path| path.extension() == Some("md".as_ref()));
        [root().join("README.md")].into_iter().chain(docs).map(Self::read).collect()
    }

    fn read(path: PathBuf) -> Self {
        let markdown = fs::read_to_string(&path).unwrap();
        let name = path.strip_prefix(root()).unwrap().display().to_string();
        let (mut page, mut text) = (Self { path, ..Self::default() }, String::new());
        let mut fence = None;
        for (event, range) in Parser::new_ext(&markdown, Options::ENABLE_TABLES).into_offset_iter() {
            let place = || format!("{name}:{}", markdown[..range.start].matches('\n').count() + 1);
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(Excerpt { place: place(), text: dest_url.into_string() })
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(words))) => {
                    text.clear();
                    fence = Some(words.into_string());
                }
                Event::Text(more) | Event::Code(more) => text += &more,
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&text),
                Event::End(TagEnd::CodeBlock) => {
                    let block = Excerpt { place: place(), text: text.clone() };
                    page.blocks.extend(fence.take().map(|words| (words, block)));
                }
                _ => {}
            }
        }
        page
    }

    /// As GitHub names it.
    fn add_anchor(&mut self, heading: &str) {
        let mut name = heading.to_lowercase().replace(' ', "-");
        name.retain(|c| c.is_alphanumeric() || "-_".contains(c));
        let mut names = [name.clone()].into_iter().chain((1..).map(|count| format!("{name}-{count}")));
        let free = names.find(|name| !self.anchors.contains(name));
        self.anchors.extend(free);
    }
}
