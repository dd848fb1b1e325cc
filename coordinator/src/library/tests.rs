use kube::{Resource, ResourceExt};
use rackwright_api::{FirmwareCatalog, FirmwarePackage, Machine, MachineType, machine::MachineStatus};
use rackwright_catalog::Lookup;
use rackwright_protocol::{bmc::Fingerprint, report::Problem};
use serde_json::{Value, json};

use super::{
    shelf::{Asked, Edition, Reading, Slot},
    *,
};
use crate::{
    world::{Availability, Kind, World},
    write::Object,
};

const R750: i64 = 0x90e;
const INTEL: &str = "pci:8086:1521:1028:0001";
const BROADCOM: &str = "pci:14e4:165f:1028:0002";

fn object<K: Kind>(name: &str, mut body: Value) -> K {
    body["metadata"] = json!({"name": name, "namespace": "a", "uid": name, "generation": 1});
    serde_json::from_value(body).unwrap()
}

fn kind() -> MachineType {
    object(
        "r750",
        json!({"spec": {"manufacturer": "Dell Inc.", "type": "PowerEdge R750", "scanPeriod": "1h"}}),
    )
}

fn catalog() -> FirmwareCatalog {
    object("dell", json!({"spec": {"url": "http://mirror.test/dell/Catalog.xml"}}))
}

fn upload(name: &str, model: &str, package: &str, version: &str) -> FirmwarePackage {
    let sha256 = Fingerprint::of(name.as_bytes()).to_string();
    let spec = json!({
        "manufacturer": "dell", "type": model, "package": package, "version": version, "filename": "up.exe",
        "checksum": sha256,
    });
    object(name, json!({"spec": spec, "status": {"sha256": sha256, "size": 3}}))
}

/// Each component is a name, a version and an id.
fn server(system: i64, components: &[(&str, &str, &str)]) -> MachineStatus {
    let installed =
        components.iter().map(|(name, version, id)| json!({"name": name, "version": version, "ids": [id]}));
    serde_json::from_value(json!({"systemID": system, "installedPackages": installed.collect::<Vec<_>>()}))
        .unwrap()
}

/// Each entry is a file, a version and an id, for the R750.
fn shelve(world: &mut World, entries: &[(&str, &str, &str)]) {
    let entry = |(file, version, id): &(&str, &str, &str)| {
        let device = match id.split(':').collect::<Vec<_>>()[..] {
            [_, a, b, c, d] => format!(
                r#"<Device><PCIInfo vendorID="{a}" deviceID="{b}" subVendorID="{c}" subDeviceID="{d}"/></Device>"#
            ),
            _ => format!(r#"<Device componentID="{}"/>"#, &id[5..]),
        };
        format!(
            r#"<SoftwareComponent path="{file}" vendorVersion="{version}"><ComponentType value="FRMW"/>
            <SupportedDevices>{device}</SupportedDevices>
            <SupportedSystems><Brand><Model systemID="090E"/></Brand></SupportedSystems></SoftwareComponent>"#
        )
    };
    let xml = format!("<Manifest>{}</Manifest>", entries.iter().map(entry).collect::<String>());
    shelve_text(world, &xml);
}

fn shelve_text(world: &mut World, text: &str) {
    let lookup = Lookup::new(rackwright_catalog::read(text.as_bytes()).unwrap()).into();
    let good = Some(Edition { sha256: Fingerprint::of(text.as_bytes()), lookup, read: 1000 });
    let asked = Asked { generation: Some(1), ..Asked::default() };
    let last = Some(Reading { asked, ended: 1000, failure: None, failures: 0 });
    world.shelf.catalogs.insert("dell".into(), Slot { good, lost: false, last });
}

fn all<K: Kind>(world: &mut World, objects: impl Into<Vec<K>>) {
    world.reset(Availability::Ready, objects.into());
}

fn world(entries: &[(&str, &str, &str)]) -> World {
    let mut world = World::default();
    all(&mut world, [kind()]);
    all(&mut world, [catalog()]);
    all::<FirmwarePackage>(&mut world, []);
    shelve(&mut world, entries);
    world
}

/// The version of each offer, and the file that it would flash.
fn offered(world: &World, server: &MachineStatus, component: &str) -> Vec<String> {
    let describe = |offer: &Offer| match supply(world, &kind(), offer) {
        Supply::Stored(file) => format!("{} stored {}", offer.version, file.filename),
        Supply::Order(order) => format!("{} {}", offer.version, order.spec.filename),
        Supply::Pending(why) | Supply::Bad(why) => format!("{} {}", offer.version, why.reason),
    };
    offers(world, &kind(), server, component).unwrap().iter().map(describe).collect()
}

#[test]
fn a_package_goes_only_to_the_device_that_its_entry_is_for() {
    let mut world = world(&[("intel.exe", "22.0", INTEL), ("broadcom.exe", "22.0", BROADCOM)]);
    let (intel, broadcom) =
        (server(R750, &[("nic", "21.0", INTEL)]), server(R750, &[("nic", "21.0", BROADCOM)]));
    let other_board = server(R750 + 1, &[("nic", "21.0", INTEL)]);
    let Supply::Order(mut order) =
        supply(&world, &kind(), &offers(&world, &kind(), &intel, "nic").unwrap()[0])
    else {
        panic!("nothing is stored yet")
    };
    assert_eq!(order.spec.url.as_deref(), Some("http://mirror.test/dell/intel.exe"));
    order.status = upload("any", "", "", "").status;
    all(&mut world, [*order]);
    assert_eq!(offered(&world, &intel, "nic"), ["22.0 stored intel.exe"]);
    assert_eq!(offered(&world, &broadcom, "nic"), ["22.0 broadcom.exe"]);
    assert_eq!(offered(&world, &other_board, "nic"), [""; 0]);
    let both = server(R750, &[("nic", "22.0", INTEL), ("nic", "21.0", BROADCOM)]);
    assert_eq!(offered(&world, &both, "nic"), ["22.0 broadcom.exe"]);

    // The vendor moves on, and the stored package stays with the device that it was fetched for.
    shelve(&mut world, &[("intel-23.exe", "23.0", INTEL)]);
    assert_eq!(offered(&world, &intel, "nic"), ["23.0 intel-23.exe", "22.0 stored intel.exe"]);
    assert_eq!([offered(&world, &broadcom, "nic"), offered(&world, &other_board, "nic")], [[""; 0]; 2]);

    // The vendor corrects the entry.
    shelve(&mut world, &[("intel.exe", "22.0", BROADCOM)]);
    assert_eq!(offered(&world, &intel, "nic"), [""; 0]);
}

#[test]
fn an_upload_wins_within_its_own_model_and_namespace() {
    let mut world = world(&[("old.exe", "1.9.2", "dell:159"), ("new.exe", "1.10.2", "dell:159")]);
    let mut foreign = upload("foreign", "PowerEdge R750", "bios", "4.0");
    foreign.meta_mut().namespace = Some("b".into());
    let own = upload("own", "poweredge-r750", "bios", "v1.9.2");
    all(&mut world, [own, upload("r650", "PowerEdge R650", "bios", "3.0"), foreign]);
    let server = server(R750, &[("bios", "1.0", "dell:159")]);
    assert_eq!(offered(&world, &server, "bios"), ["1.10.2 new.exe", "v1.9.2 stored up.exe"]);
    assert_eq!(offered(&world, &server, "bmc"), [""; 0]);
    let found = |version| {
        find_stored(&world, "a", "DELL", "PowerEdge R750", "bios", version).map(|(one, _)| one.name_any())
    };
    assert_eq!(["1.9.2", "3.0", "4.0"].map(found), [Some("own".into()), None, None]);
}

/// Of BIOS 2.0, which needs 1.5 and a host that is off.
fn index(file: &str) -> String {
    let entry = json!({"manufacturer": "Dell", "type": "PowerEdge R750", "name": "bios", "version": "2.0",
        "url": "bios.exe", "sha256": Fingerprint::of(file.as_bytes()).to_string(), "requires": "1.5", "powerOff": true});
    json!({"packages": [entry]}).to_string()
}

#[test]
fn an_upload_keeps_the_vendors_terms_and_wins_only_while_it_is_usable() {
    let (mut world, server) = (world(&[]), server(R750, &[("bios", "1.0", "dell:159")]));
    shelve_text(&mut world, &index("image"));
    let mut own = upload("own", "PowerEdge R750", "bios", "v2.0");
    for (requires, expected) in [(None, "1.5"), (Some("1.2"), "1.5"), (Some("1.10"), "1.10")] {
        own.spec.requires = requires.map(Into::into);
        all(&mut world, [own.clone()]);
        let offer = offers(&world, &kind(), &server, "bios").unwrap().remove(0);
        assert_eq!(
            (&*offer.version, offer.requires.as_deref(), offer.power_off),
            ("v2.0", Some(expected), true)
        );
    }
    for (reason, expected) in
        [("Fetching", "v2.0 Fetching"), ("Missing", "2.0 bios.exe"), ("Corrupt", "2.0 bios.exe")]
    {
        let said = json!({"type": "Stored", "status": "False", "reason": reason, "message": "",
            "lastTransitionTime": "2026-01-01T00:00:00Z"});
        own.status = serde_json::from_value(json!({"conditions": [said]})).unwrap();
        all(&mut world, [own.clone()]);
        assert_eq!(offered(&world, &server, "bios"), [expected]);
    }
    shelve(&mut world, &[]);
    assert_eq!(offered(&world, &server, "bios"), ["v2.0 Corrupt"]);
}

#[test]
fn a_stored_file_is_not_ordered_again_when_its_catalogue_moves() {
    let server = server(R750, &[("bios", "1.0", "dell:159")]);
    for has_checksum in [false, true] {
        let mut world = world(&[("bios.exe", "2.0", "dell:159")]);
        if has_checksum {
            shelve_text(&mut world, &index("image"));
        }
        let offer = offers(&world, &kind(), &server, "bios").unwrap().remove(0);
        let Supply::Order(mut order) = supply(&world, &kind(), &offer) else {
            panic!("nothing is stored yet")
        };
        order.status = upload("any", "", "", "").status;
        all(&mut world, [*order]);
        let mut moved = catalog();
        moved.spec.url = Some("http://mirror.test/typo/Catalog.xml".into());
        all(&mut world, [moved]);
        assert_eq!(offered(&world, &server, "bios"), ["2.0 stored bios.exe"]);
        shelve_text(&mut world, &index("rebuilt"));
        assert_eq!(offered(&world, &server, "bios"), ["2.0 bios.exe"]);
    }
}

#[test]
fn a_login_in_a_url_is_refused_and_neither_copied_nor_shown() {
    let (mut world, server) =
        (world(&[("bios.exe", "2.0", "dell:159")]), server(R750, &[("bios", "1.0", "dell:159")]));
    assert!(catalogs::check_urls(&catalog()).is_ok());
    for spec in [
        json!({"url": "http://me:hunter2@mirror.test/Catalog.xml"}),
        json!({"url": "http://mirror.test/Catalog.xml", "baseURL": "http://hunter2@mirror.test/"}),
    ] {
        let catalog: FirmwareCatalog = object("dell", json!({"spec": spec}));
        all(&mut world, [catalog.clone()]);
        let offer = offers(&world, &kind(), &server, "bios").unwrap().remove(0);
        let Supply::Bad(unordered) = supply(&world, &kind(), &offer) else { panic!("it is ordered") };
        for Problem { message, .. } in [unordered, catalogs::check_urls(&catalog).unwrap_err()] {
            assert!(message.contains("credentialsName") && !message.contains("hunter2"), "{message}");
        }
    }
}

#[test]
fn a_catalogue_without_entries_replaces_none_that_has_some() {
    for (text, expected) in [
        ("{}", [true, false]),
        ("<Manifest/>", [true, false]),
        (r#"{"a.fwpkg": null}"#, [false, false]),
        (r#"{"a.fwpkg": null, "b.fwpkg": {"version": "1"}}"#, [true, true]),
    ] {
        let new = rackwright_catalog::read(text.as_bytes()).unwrap();
        assert_eq!(
            [false, true].map(|had_entries| check_entries(&new, had_entries).is_ok()),
            expected,
            "{text}"
        );
    }
}

#[test]
fn nothing_is_offered_or_unlisted_until_the_last_good_catalogue_is_back() {
    let mut world = world(&[]);
    let (mut catalog, mut kind) = (catalog(), kind());
    let Some(Object::Catalog(read)) = statuses::catalog(&world, &catalog, 1000).map(|write| write.object)
    else {
        panic!("it has no status yet")
    };
    catalog.status = read.status;
    kind.status =
        serde_json::from_value(json!({"availablePackages": [{"name": "bios", "versions": ["2"]}]})).unwrap();
    all(&mut world, [catalog.clone()]);
    world.shelf = Shelf::default();
    assert!(offers(&world, &kind, &server(R750, &[]), "bios").is_err());
    assert!(
        types::status(&world, &kind, 2000).is_none() && statuses::catalog(&world, &catalog, 2000).is_none()
    );
    world.shelf.catalogs.insert("dell".into(), Slot { lost: true, ..Slot::default() });
    assert!(offers(&world, &kind, &server(R750, &[]), "bios").is_ok());
}

#[test]
fn a_type_lists_the_newest_of_what_fits_its_machines() {
    let versions: Vec<String> = (0..100).map(|minor| format!("1.{minor}")).collect();
    let bioses = versions.iter().map(|version| ("bios.exe", &**version, "dell:159"));
    let mut world = world(
        &bioses.chain([("intel.exe", "22.0", INTEL), ("other.exe", "7", BROADCOM)]).collect::<Vec<_>>(),
    );
    let spec =
        json!({"machineTypeRef": {"name": "r750"}, "oobMachineRef": {"name": "m"}, "scanPeriod": "1h"});
    let status = server(R750, &[("bios", "1.0", "dell:159"), ("nic", "21.0", INTEL), ("tpm", "1", "dell:7")]);
    all::<Machine>(&mut world, [object("m", json!({"spec": spec, "status": status}))]);
    all(&mut world, [upload("own", "PowerEdge R750", "bmc", "7.0")]);

    let Object::Type(kind) = types::status(&world, &kind(), 1000).unwrap().object else {
        panic!("not a type")
    };
    let listed = kind.status.iter().flat_map(|status| &status.available_packages);
    let listed: Vec<_> = listed.map(|one| (&*one.name, &*one.versions[0], one.versions.len())).collect();
    assert_eq!(listed, [("bios", "1.99", types::MAX_VERSIONS), ("bmc", "7.0", 1), ("nic", "22.0", 1)]);
    assert!(types::status(&world, &kind, 9999).is_none());
}

#[test]
fn a_reading_falls_due_by_period_request_change_and_back_off() {
    let mut world = world(&[]);
    let first_due =
        |world: &World, catalog| (1000..100_000).find(|now| shelf::due(world, catalog, *now).is_some());
    let (catalog, mut changed, mut asking) = (catalog(), catalog(), kind());
    changed.metadata.generation = Some(2);
    assert_eq!([first_due(&world, &catalog), first_due(&world, &changed)], [Some(4600), Some(1000)]);

    asking.annotations_mut().insert(rackwright_api::keys::SCAN.into(), "now".into());
    all(&mut world, [asking.clone()]);
    let answer = |world: &World| match types::status(world, &asking, 1000).unwrap().object {
        Object::Type(kind) => kind.status.unwrap().last_scan_request,
        _ => None,
    };
    assert_eq!(answer(&world), None, "a reading from before the request is no answer");
    let asked = shelf::due(&world, &catalog, 1000).unwrap();
    for (failures, due) in [(1, 1002), (4, 1016), (99, 4600)] {
        let last =
            Reading { asked: asked.clone(), ended: 1000, failure: Some(Problem::new("Down", "")), failures };
        world.shelf.catalogs.get_mut("dell").unwrap().last = Some(last);
        assert_eq!((first_due(&world, &catalog), answer(&world)), (Some(due), Some("now".into())));
    }

    shelve(&mut world, &[]);
    all::<MachineType>(&mut world, []);
    assert_eq!(first_due(&world, &catalog), Some(1000 + 86_400));
}

#[test]
fn files_are_collected_only_from_caches_that_are_whole() {
    fn off<K: Kind>(world: &mut World) {
        world.reset::<K>(Availability::Off("another product's CRD".into()), Vec::new());
    }
    let mut world = world(&[]);
    all(&mut world, [upload("own", "PowerEdge R750", "bmc", "7.0")]);
    assert_eq!(upkeep::references(&world), None, "other caches are pending");

    use rackwright_api::*;
    all::<Rack>(&mut world, []);
    let others =
        [off::<Oob>, off::<BareMetalHost>, off::<AddressPool>, off::<BaseboardManagement>, off::<BmcJob>];
    let more =
        [off::<BmcTask>, off::<Machine>, off::<FirmwareRollout>, off::<k8s_openapi::api::core::v1::Secret>];
    let seeders = [off::<AddressClaim>, off::<Hardware>, off::<Inventory>, off::<Cluster>];
    let demands = [off::<Metal3Host>, off::<Metal3HostDeployment>, off::<DataTemplate>, off::<Data>];
    others.iter().chain(&more).chain(&seeders).chain(&demands).for_each(|switch_off| switch_off(&mut world));
    world.assets = Availability::Ready;
    assert_eq!(upkeep::references(&world), Some([Fingerprint::of(b"own")].into()));

    off::<FirmwarePackage>(&mut world);
    assert_eq!(upkeep::references(&world), None);
    all::<FirmwarePackage>(&mut world, []);
    all::<FirmwareCatalog>(&mut world, []);
    assert_eq!(upkeep::references(&world), None, "an empty cluster may be the wrong one");
}
