//! Prometheus' text format, for pages that are drawn anew at each scrape.

use std::collections::BTreeMap;

use crate::{hardware::MAX_TEXT, text};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Name, type and help.
pub type Family = (&'static str, &'static str, &'static str);

#[derive(Default)]
pub struct Page(BTreeMap<Family, BTreeMap<String, f64>>);

impl Page {
    pub fn add(&mut self, family: Family, labels: &[(&str, &str)], value: impl Into<f64>) {
        *self.sample(family, labels) = value.into();
    }

    pub fn count(&mut self, family: Family, labels: &[(&str, &str)]) {
        *self.sample(family, labels) += 1.0;
    }

    fn sample(&mut self, family: Family, labels: &[(&str, &str)]) -> &mut f64 {
        let quoted = |value| text::clean(value, 2 * MAX_TEXT).replace('\\', r"\\").replace('"', "\\\"");
        let labels: Vec<String> =
            labels.iter().map(|(name, value)| format!("{name}=\"{}\"", quoted(value))).collect();
        self.0.entry(family).or_default().entry(labels.join(",")).or_default()
    }

    pub fn finish(self) -> String {
        let family = |((name, kind, help), samples): (Family, BTreeMap<String, f64>)| {
            let lines: String =
                samples.iter().map(|(labels, value)| format!("{name}{{{labels}}} {value}\n")).collect();
            format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{lines}")
        };
        self.0.into_iter().map(family).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sensors_name_cannot_forge_a_sample() {
        let mut page = Page::default();
        page.add(("watts", "gauge", ""), &[("sensor", "a\"} 1\nb\\")], 2);
        assert_eq!(page.finish().lines().skip(2).collect::<Vec<_>>(), [r#"watts{sensor="a\"} 1 b\\"} 2"#]);
    }
}
