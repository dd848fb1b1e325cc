//! Generates the manual's resource reference from the CRDs.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::Value;

const NOTICE: &str = "<!-- Generated from coordinator/api. `UPDATE_GOLDEN=1 cargo test` rewrites it. -->";

#[test]
fn the_resource_reference_is_that_of_the_types() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let crds: Vec<Value> = rackwright_api::crds().iter().map(|crd| serde_json::json!(crd.spec)).collect();
    let mut groups = BTreeMap::<&str, Vec<&Value>>::new();
    for crd in &crds {
        groups.entry(text(&crd["group"])).or_default().push(crd);
    }
    let pages = groups.iter().map(|(group, crds)| (format!("resources/{group}.md"), page(group, crds)));
    let pages: Vec<_> = pages.chain([("resources.md".into(), index(&groups))]).collect();
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::create_dir_all(docs.join("resources")).unwrap();
        pages.iter().for_each(|(name, page)| fs::write(docs.join(name), page).unwrap());
    }
    for (name, page) in &pages {
        let is_current = fs::read_to_string(docs.join(name)).is_ok_and(|found| found == *page);
        assert!(is_current, "docs/{name} is stale; rerun with UPDATE_GOLDEN=1");
    }
    let found = fs::read_dir(docs.join("resources")).unwrap().count();
    assert_eq!(found, groups.len(), "docs/resources has a file that is no group's page; remove it");
}

fn index(groups: &BTreeMap<&str, Vec<&Value>>) -> String {
    let mut page = format!(
        "{NOTICE}

# Resources

Each kind's page lists its fields, as `kubectl explain` does. `kubectl get rackwright -A` lists the objects of every kind.
The patterns that strings must match are in [the CRDs](../deploy/chart/files/crds.yaml).

| Kind | Group | Is |
|---|---|---|
"
    );
    for (group, crd) in groups.iter().flat_map(|(group, crds)| crds.iter().map(move |crd| (group, crd))) {
        let (kind, about) = (text(&crd["names"]["kind"]), description(schema(crd)));
        page +=
            &format!("| [{kind}](resources/{group}.md#{}) | `{group}` | {about} |\n", kind.to_lowercase());
    }
    page
}

fn page(group: &str, crds: &[&Value]) -> String {
    let mut page = Page { text: format!("{NOTICE}\n\n# {group}\n"), listed: Vec::new() };
    for crd in crds {
        let (names, root) = (&crd["names"], schema(crd));
        let kind = text(&names["kind"]);
        page.text += &format!(
            "\n## {kind}\n\n{}\n\n`{group}/{}`, {}. kubectl calls it {}.{}\n",
            description(root),
            text(&crd["versions"][0]["name"]),
            if crd["scope"] == "Cluster" { "cluster-scoped" } else { "namespaced" },
            choice([&names["plural"]].into_iter().chain(list(&names["shortNames"]))),
            rules(root).map(|rule| format!(" Rule: {rule}.")).collect::<String>(),
        );
        for part in ["spec", "status"] {
            let object = &root["properties"][part];
            page.text +=
                &rules(object).map(|rule| format!("\nRule for `{part}`: {rule}.\n")).collect::<String>();
            page.text += &format!("\n| `{part}` | Type | Meaning |\n|---|---|---|\n");
            page.add_fields(&format!("{kind}.{part}."), "", object);
        }
    }
    page.text
}

struct Page<'a> {
    text: String,
    /// The fields that have rows on this page, each set with the path of the first object that has it.
    listed: Vec<(&'a Value, String)>,
}

impl<'a> Page<'a> {
    fn add_fields(&mut self, table: &str, prefix: &str, object: &'a Value) {
        for (name, field) in object["properties"].as_object().into_iter().flatten() {
            let (step, inner) = match (&field["items"], &field["additionalProperties"]) {
                (items @ Value::Object(_), _) => ("[]", items),
                (_, values @ Value::Object(_)) => (".KEY", values),
                _ => ("", field),
            };
            let fields = &inner["properties"];
            let mut meaning = Vec::new();
            // Nobody writes a status, so what it requires and defaults to is of no use.
            let is_spec = table.ends_with(".spec.");
            if is_spec && list(&object["required"]).any(|required| required == name) {
                meaning.push("**Required.**".into());
            }
            meaning.extend([field, inner].map(description).into_iter().find(|about| !about.is_empty()));
            meaning.extend(
                default(field)
                    .filter(|_| is_spec)
                    .into_iter()
                    .chain(rules(field).map(|rule| format!("Rule: {rule}."))),
            );
            // A reference to two fields would be no shorter than their rows.
            let is_large = fields.as_object().is_some_and(|fields| fields.len() > 2);
            let twin = self.listed.iter().find(|(other, _)| is_large && *other == fields);
            meaning.extend(twin.map(|(_, path)| format!("Its fields are those of `{path}`.")));
            let is_new = twin.is_none() && !is_condition(inner);
            self.text += &format!("| `{prefix}{name}` | {} | {} |\n", type_of(field), meaning.join(" "));
            if is_new {
                self.listed.push((fields, format!("{table}{prefix}{name}{step}")));
                self.add_fields(table, &format!("{prefix}{name}{step}."), inner);
            }
        }
    }
}

/// With its bounds.
fn type_of(field: &Value) -> String {
    let formats: Vec<_> =
        list(&field["anyOf"]).chain([field]).filter_map(|it| it["format"].as_str()).collect();
    match text(&field["type"]) {
        _ if field["enum"].is_array() => choice(list(&field["enum"]).filter(|value| !value.is_null())),
        _ if field["x-kubernetes-int-or-string"] == true => "integer or string".into(),
        _ if is_condition(field) => "condition".into(),
        "array" => {
            format!("list{} of {}", bounds(field, "minItems", "maxItems", ""), type_of(&field["items"]))
        }
        "object" if field["additionalProperties"].is_object() => format!(
            "map{} of {}",
            bounds(field, "minProperties", "maxProperties", ""),
            type_of(&field["additionalProperties"])
        ),
        "string" if !formats.is_empty() => formats.join(" or "),
        "string" => format!("string{}", bounds(field, "minLength", "maxLength", " characters")),
        "" => "any".into(),
        other => format!("{other}{}", bounds(field, "minimum", "maximum", "")),
    }
}

fn bounds(field: &Value, least: &str, most: &str, unit: &str) -> String {
    match (field[least].as_f64(), field[most].as_f64()) {
        (Some(least), Some(most)) if least == most => format!(" ({most}{unit})"),
        (Some(least), Some(most)) => format!(" ({least} to {most}{unit})"),
        (Some(least), None) => format!(" ({least} or more{unit})"),
        (None, Some(most)) => format!(" (up to {most}{unit})"),
        (None, None) => String::new(),
    }
}

/// Not of a collection, whose default is empty or else made of its fields' own.
fn default(field: &Value) -> Option<String> {
    let value = &field["default"];
    let is_plain = value.is_boolean() || value.is_number() || !text(value).is_empty();
    is_plain.then(|| format!("Default: {}.", choice([value].into_iter())))
}

/// What the API server says when it refuses the value.
fn rules(field: &Value) -> impl Iterator<Item = &str> {
    list(&field["x-kubernetes-validations"]).map(|rule| text(&rule["message"]))
}

/// On one line, and without what Kubernetes says of its own types.
fn description(field: &Value) -> String {
    let about = text(&field["description"]);
    if is_condition(field) || about.starts_with("Time is a wrapper") {
        return String::new();
    }
    about.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', r"\|")
}

fn is_condition(field: &Value) -> bool {
    field["properties"]["lastTransitionTime"].is_object()
}

fn choice<'a>(values: impl Iterator<Item = &'a Value>) -> String {
    let quote = |value: &Value| match value.as_str() {
        Some(word) if !word.is_empty() => format!("`{word}`"),
        _ => format!("`{value}`"),
    };
    let values: Vec<_> = values.map(quote).collect();
    match values.split_last() {
        Some((last, others @ [_, ..])) => format!("{} or {last}", others.join(", ")),
        _ => values.concat(),
    }
}

fn schema(crd: &Value) -> &Value {
    &crd["versions"][0]["schema"]["openAPIV3Schema"]
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
