//! The web console's files, which are part of the binary.

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../web/", $name)))),*]
    };
}

/// The name and content of each. The login page and its style sheet are served apart from these.
pub const FILES: &[(&str, &str)] = files![
    "actions.js",
    "api.js",
    "causes.js",
    "confirm.js",
    "dom.js",
    "feed.js",
    "fleet.js",
    "frame.js",
    "icon.svg",
    "index.html",
    "main.js",
    "namespace.js",
    "pages/attention.js",
    "pages/firmware.js",
    "pages/history.js",
    "pages/hosts.js",
    "pages/lists.js",
    "pages/overview.js",
    "pages/rack.js",
    "pages/rollouts.js",
    "pages/server.js",
    "pages/servers.js",
    "pages/tiles.js",
    "parts.js",
    "route.js",
    "search.js",
    "shell.js",
    "store.js",
    "style/base.css",
    "style/pages.css",
    "style/parts.css",
    "style/shell.css",
    "text.js",
];

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::*;

    fn count(path: &Path) -> usize {
        fs::read_dir(path).map_or(1, |entries| entries.map(|entry| count(&entry.unwrap().path())).sum())
    }

    #[test]
    fn every_file_but_the_logins_two_is_listed() {
        assert_eq!(FILES.len() + 2, count(&Path::new(env!("CARGO_MANIFEST_DIR")).join("web")));
    }
}
