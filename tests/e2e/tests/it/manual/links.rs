use std::path::PathBuf;

use super::page::{Page, root};

/// The file that a relative link names, and its anchor.
fn target<'a>(page: &Page, link: &'a str) -> (Option<PathBuf>, Option<&'a str>) {
    let (file, anchor) = link.split_once('#').map_or((link, None), |(file, anchor)| (file, Some(anchor)));
    let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name("").join(file) };
    (path.canonicalize().ok().filter(|path| path.starts_with(root())), anchor)
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let pages = Page::all();
    let (mut checked, mut broken) = (0, Vec::new());
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.text.contains("://")) {
            let leads_somewhere = match target(page, &link.text) {
                (Some(path), Some(anchor)) => pages
                    .iter()
                    .any(|other| other.path == path && other.anchors.iter().any(|it| it == anchor)),
                (path, _) => path.is_some(),
            };
            checked += 1;
            broken.extend((!leads_somewhere).then(|| format!("{}: {}", link.place, link.text)));
        }
    }
    assert!(checked > pages.len(), "only {checked} links were found");
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn the_readme_links_to_every_page() {
    let pages = Page::all();
    let readme = &pages[0];
    let linked: Vec<_> = readme.links.iter().filter_map(|link| target(readme, &link.text).0).collect();
    // A page in a folder is reached through that folder's index.
    let paths =
        pages.iter().map(|page| &page.path).filter(|path| path.parent() == Some(&root().join("docs")));
    let missing: Vec<_> = paths.filter(|path| !linked.contains(path)).collect();
    assert!(missing.is_empty(), "add these to the README's table: {missing:#?}");
}
