//! Gives each file of `deploy/examples`, and each YAML block of the manual, to the program that it is for.

use std::{collections::BTreeSet, fs, process::Command};

use rackwright_e2e::{Lab, binary, list, netns};
use serde_json::{Value, json};

use super::page::{Excerpt, Page, files, root};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Manifest,
    AgentConfiguration,
    Filters,
    FirmwareIndex,
    Simulator,
    SimulatedServer,
}

/// A key at the top that only this kind of example has.
const MARKS: [(&str, Kind); 6] = [
    ("apiVersion", Kind::Manifest),
    ("coordinator", Kind::AgentConfiguration),
    ("macPrefixes", Kind::Filters),
    ("packages", Kind::FirmwareIndex),
    ("control", Kind::Simulator),
    ("edits", Kind::SimulatedServer),
];

fn documents(example: &Excerpt) -> Vec<Value> {
    serde_saphyr::from_multiple(&example.text).unwrap_or_else(|error| panic!("{}: {error}", example.place))
}

fn kind(example: &Excerpt) -> Kind {
    let documents = documents(example);
    let mark = MARKS.iter().find(|(key, _)| documents.first().is_some_and(|first| first.get(key).is_some()));
    let unknown =
        || panic!("{}: nothing checks this; make it whole, or add its kind to MARKS", example.place);
    mark.unwrap_or_else(unknown).1
}

fn example_files() -> Vec<Excerpt> {
    let read = |path: std::path::PathBuf| Excerpt {
        place: path.strip_prefix(root()).unwrap().display().to_string(),
        text: fs::read_to_string(path).unwrap(),
    };
    files(&root().join("deploy/examples")).into_iter().map(read).collect()
}

/// With the manifests that shell blocks give to kubectl as here-documents.
fn yaml_blocks() -> Vec<Excerpt> {
    let yaml = |(fence, block): (String, Excerpt)| match fence.as_str() {
        "yaml" => Some(block),
        _ => {
            let (word, rest) = block.text.split_once("-f - <<")?.1.split_once('\n')?;
            let (text, _) = rest.split_once(&format!("\n{}\n", word.trim_matches('\'')))?;
            Some(Excerpt { text: text.into(), ..block })
        }
    };
    Page::all().into_iter().flat_map(|page| page.blocks).filter_map(yaml).collect()
}

#[track_caller]
fn of_kind(examples: &[Excerpt], wanted: Kind) -> Vec<&Excerpt> {
    let found: Vec<_> = examples.iter().filter(|example| kind(example) == wanted).collect();
    assert!(!found.is_empty(), "no example is a {wanted:?}");
    found
}

/// In one call. The files are named after the examples' places, which kubectl's errors then show.
fn apply(lab: &Lab, manifests: &[&Excerpt], dry_run: &str) {
    let folder = tempfile::tempdir().unwrap();
    for Excerpt { place, text } in manifests {
        fs::write(folder.path().join(format!("{}.yaml", place.replace('/', "_"))), text).unwrap();
    }
    let (dry_run, folder) = (format!("--dry-run={dry_run}"), folder.path().to_str().unwrap());
    let applied = lab.try_kubectl(&["apply", "--validate=strict", &dry_run, "--output=name", "-f", folder]);
    let objects: usize = manifests.iter().map(|manifest| documents(manifest).len()).sum();
    assert_eq!(applied.unwrap_or_else(|error| panic!("{error}")).lines().count(), objects);
}

#[test]
fn the_examples_apply() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (files, blocks) = (example_files(), yaml_blocks());

    // Blocks of different pages may share names, so none is stored. Their namespaces have to be.
    let manifests = of_kind(&blocks, Kind::Manifest);
    let objects: Vec<_> = manifests.iter().flat_map(|manifest| documents(manifest)).collect();
    let names: BTreeSet<_> = objects.iter().filter_map(|it| it["metadata"]["namespace"].as_str()).collect();
    let namespace = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let mut items: Vec<_> = names.into_iter().map(namespace).collect();
    for (index, filters) in of_kind(&blocks, Kind::Filters).into_iter().enumerate() {
        let name = format!("filters-{index}");
        let (metadata, data) = (json!({"name": name}), json!({"macPrefixes.yaml": filters.text}));
        let spec = json!({"oob": {"filtersSecret": name}});
        items.extend([
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}),
            json!({"apiVersion": "rackwright.dev/v1alpha1", "kind": "Rack", "metadata": metadata, "spec": spec}),
        ]);
    }
    lab.apply(list(items));
    apply(&lab, &manifests, "server");
    apply(&lab, &of_kind(&files, Kind::Manifest), "none");

    // A fault in a Rack's filters, networks or pools would come before the lack of an agent.
    for rack in lab.list("racks") {
        let message = lab.wait_reason("rack", rack["metadata"]["name"].as_str().unwrap(), "NotEnrolled");
        assert!(!message.contains("Also"), "{message}");
    }
    lab.wait_reason("bmh", "web-1", "NotEnrolled");
    lab.wait_reason("hardware", "bench-1", "NotEnrolled");
    lab.wait_reason("inventory", "hci-1", "NotEnrolled");
    lab.wait_reason("cluster", "hci", "InventoryNotReady");
}

#[test]
fn the_example_configurations_are_read() {
    let examples: Vec<_> = example_files().into_iter().chain(yaml_blocks()).collect();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("example.yaml");
    for Excerpt { place, text } in of_kind(&examples, Kind::AgentConfiguration) {
        // `status` reads the configuration, and then looks for an agent in the state folder: an empty one of ours.
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with("stateDir:")).collect();
        fs::write(&file, format!("{}\nstateDir: state\n", lines.join("\n"))).unwrap();
        let output =
            Command::new(binary("rackwright-agent")).arg("status").arg("--config").arg(&file).output();
        let said = String::from_utf8(output.unwrap().stderr).unwrap();
        assert!(said.contains("no agent answers"), "{place}: {said}");
    }
    for Excerpt { place, text } in of_kind(&examples, Kind::FirmwareIndex) {
        fs::write(&file, text).unwrap();
        let output = Command::new(binary("lcmctl")).args(["catalog", "inspect"]).arg(&file).output().unwrap();
        assert!(output.status.success(), "{place}: {}", String::from_utf8_lossy(&output.stderr));
    }
    for Excerpt { place, text } in of_kind(&examples, Kind::Simulator) {
        rackwright_sim::Config::parse(text).expect(place);
    }
    for Excerpt { place, text } in of_kind(&examples, Kind::SimulatedServer) {
        serde_saphyr::from_str::<rackwright_sim::Overrides>(text).expect(place);
    }
}
