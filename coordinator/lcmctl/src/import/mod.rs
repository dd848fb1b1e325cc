//! `lcmctl import`: gives a Rack the factory password of each BMC in a delivery.

mod columns;
mod sheet;

use std::{
    collections::{BTreeMap, HashMap},
    io::Read,
    net::IpAddr,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    Api, ResourceExt,
    api::{ObjectMeta, PostParams},
};
use rackwright_api::{
    Rack, keys,
    unit::{self, MAX_UNITS, Unit},
};
use rackwright_protocol::{Mac, bmc::Protocol};
use serde::Serialize;

use self::columns::Field;
use crate::{cluster::Cluster, output::Format};

#[derive(clap::Args)]
pub struct Arguments {
    /// A CSV with each unit's serial number, BMC MAC or address, and password. - is standard input
    file: PathBuf,
    /// The Rack that the units are in. A dry run without it only reads the file
    #[arg(long, required_unless_present = "dry_run")]
    rack: Option<String>,
    /// The factory account, for lines that name none
    #[arg(long)]
    username: Option<String>,
    /// How the BMCs are spoken to
    #[arg(long, value_enum, default_value = "redfish", ignore_case = true)]
    protocol: Spoken,
    /// By default the protocol's
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
    /// The heading of serial, mac, address, username or password, or none to leave it out; may be repeated
    #[arg(long, value_name = "FIELD=HEADING", value_parser = column)]
    column: Vec<(Field, String)>,
    /// Forget the Rack's units that are not in this file
    #[arg(long)]
    replace: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The format to print. Passwords are never printed
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
    #[command(flatten)]
    cluster: Cluster,
}

#[derive(Clone, Copy, ValueEnum)]
enum Spoken {
    Redfish,
    #[value(name = "redfish+http")]
    RedfishHttp,
    Ipmi,
}

fn column(text: &str) -> Result<(Field, String), &'static str> {
    let named = text
        .split_once('=')
        .and_then(|(field, heading)| Some((Field::from_str(field, true).ok()?, heading.into())));
    named.ok_or("write FIELD=HEADING, where FIELD is serial, mac, address, username or password")
}

/// By key.
type Units = BTreeMap<String, Unit>;

#[derive(Serialize)]
struct Change {
    serial: String,
    mac: Option<Mac>,
    address: Option<IpAddr>,
    username: String,
    change: &'static str,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let protocol = match arguments.protocol {
        Spoken::Redfish => Protocol::Redfish,
        Spoken::RedfishHttp => Protocol::RedfishHttp,
        Spoken::Ipmi => Protocol::Ipmi,
    };
    let port = arguments.port.unwrap_or(protocol.default_port());
    let settings = sheet::Settings {
        columns: &arguments.column,
        username: arguments.username.as_deref(),
        protocol,
        port,
    };
    let unusable = || format!("nothing was imported from {}", arguments.file.display());
    let lines =
        read(&arguments.file).and_then(|bytes| sheet::read(&bytes, &settings)).with_context(unusable)?;
    let (old, new) = match &arguments.rack {
        Some(rack) => store(&arguments, rack, &lines).await,
        None => merge(&Units::new(), &lines).map(|new| (Units::new(), new)),
    }
    .with_context(unusable)?;

    let listed = lines.iter().map(|(_, unit)| (unit.key(), unit)).collect::<BTreeMap<_, _>>();
    let kept = listed.iter().map(|(key, unit)| {
        (*unit, old.get(key).map_or("add", |old| if old == *unit { "none" } else { "update" }))
    });
    let removed = old.iter().filter(|(key, _)| !new.contains_key(*key)).map(|(_, unit)| (unit, "remove"));
    let show = |(unit, change): (&Unit, &'static str)| Change {
        serial: unit.serial.clone(),
        mac: unit.mac,
        address: unit.address,
        username: unit.username.clone(),
        change,
    };
    let changes: Vec<Change> = kept.chain(removed).map(show).collect();
    arguments.output.list(&changes, ["SERIAL", "MAC", "ADDRESS", "USERNAME", "CHANGE"], |one| {
        let (mac, address) = (one.mac.iter().map(Mac::to_string), one.address.iter().map(IpAddr::to_string));
        [one.serial.clone(), mac.collect(), address.collect(), one.username.clone(), one.change.into()]
    })?;
    if arguments.dry_run {
        eprintln!("This was a dry run; nothing was changed.");
    }
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(sheet::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Lays the file over what is `kept`. Two units with one MAC or address would get each other's passwords.
fn merge(kept: &Units, lines: &[(u64, Unit)]) -> Result<Units> {
    let mut listed: BTreeMap<String, &(u64, Unit)> = BTreeMap::new();
    for entry @ (line, unit) in lines {
        let (first, same) = *listed.entry(unit.key()).or_insert(entry);
        ensure!(
            same == unit,
            "line {line}: line {first} has this serial number too, with other values; remove one of the two"
        );
    }
    let earlier = kept.iter().filter(|(key, _)| !listed.contains_key(*key)).map(|(_, unit)| (None, unit));
    let (mut all, mut holders) = (Units::new(), HashMap::new());
    for (line, unit) in earlier.chain(lines.iter().map(|(line, unit)| (Some(*line), unit))) {
        for place in unit
            .mac
            .map(|mac| mac.to_string())
            .into_iter()
            .chain(unit.address.map(|address| address.to_string()))
        {
            match (line, holders.insert(place.clone(), (line, unit.key()))) {
                (Some(line), Some((Some(other), key))) if key != unit.key() => {
                    bail!("line {line}: line {other} has {place} too; correct one of the two")
                }
                (Some(line), Some((None, key))) => {
                    bail!(
                        "line {line}: the unit {key} was imported with {place}; correct the line, or import a whole list with --replace"
                    )
                }
                _ => {}
            }
        }
        all.insert(unit.key(), unit.clone());
    }
    ensure!(
        all.len() <= MAX_UNITS,
        "the rack would have over {MAX_UNITS} units; import a whole list with --replace"
    );
    Ok(all)
}

/// Returns the Rack's units before and after.
async fn store(arguments: &Arguments, name: &str, lines: &[(u64, Unit)]) -> Result<(Units, Units)> {
    let client = arguments.cluster.connect().await?;
    let rack =
        Api::<Rack>::all(client.clone()).get_opt(name).await.context("cannot use the Kubernetes API")?;
    let rack = rack.with_context(|| format!("there is no Rack {name}; apply it first"))?;
    let networks: Vec<ipnet::IpNet> =
        rack.spec.oob.cidrs.iter().filter_map(|cidr| cidr.0.parse().ok()).collect();
    for (line, address) in lines.iter().filter_map(|(line, unit)| Some((line, unit.address?))) {
        ensure!(
            networks.iter().any(|network| network.contains(&address)),
            "line {line}: {address} is outside spec.oob.cidrs of the Rack {name}; widen that, or choose another --rack"
        );
    }

    let (secrets, secret_name) =
        (Api::<Secret>::namespaced(client, &rack.spec.namespace), unit::secret_name(name));
    let found = secrets.get_opt(&secret_name).await?;
    ensure!(
        found.as_ref().is_none_or(|found| found.labels().get(keys::RACK).is_some_and(|rack| rack == name)),
        "the Secret {secret_name} is not the Rack's; rename it"
    );
    let mut old = Units::new();
    for (key, json) in found.iter().flat_map(|found| found.data.iter().flatten()) {
        match serde_json::from_slice(&json.0) {
            Ok(unit) => drop(old.insert(key.clone(), unit)),
            Err(_) => ensure!(
                arguments.replace,
                "the key {key} of the Secret {secret_name} holds no unit; import a whole list with --replace"
            ),
        }
    }
    let new = if arguments.replace { merge(&Units::new(), lines) } else { merge(&old, lines) }?;
    let data = new.iter().map(|(key, unit)| Ok((key.clone(), ByteString(serde_json::to_vec(unit)?))));
    let data = Some(data.collect::<Result<_>>()?);
    let post = PostParams { dry_run: arguments.dry_run, ..PostParams::default() };
    let written = match found {
        Some(found) if found.data == data => Ok(found),
        Some(found) => secrets.replace(&secret_name, &post, &Secret { data, ..found }).await,
        None => {
            let labels = Some([(keys::RACK.into(), name.into())].into());
            let metadata = ObjectMeta { name: Some(secret_name.clone()), labels, ..ObjectMeta::default() };
            secrets.create(&post, &Secret { metadata, data, ..Secret::default() }).await
        }
    };
    written.with_context(|| format!("cannot write the Secret {secret_name}"))?;
    if !rack.spec.oob.scan && rack.spec.oob.pool.is_none() {
        eprintln!("The Rack looks for no BMCs yet; set its spec.oob.scan or spec.oob.pool.");
    }
    Ok((old, new))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str =
        "Serial,BMC MAC,BMC IP,Password\nA1,0c:c4:7a:00:00:01,,\"p,w;1\"\nA2,,192.0.2.7,0042\n";

    fn import(kept: &Units, text: &str) -> Result<Units, String> {
        let settings =
            sheet::Settings { columns: &[], username: Some("ADMIN"), protocol: Protocol::Redfish, port: 443 };
        sheet::read(text.as_bytes(), &settings)
            .and_then(|lines| merge(kept, &lines))
            .map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn a_sheet_reads_the_same_however_it_was_saved() {
        let clean = import(&Units::new(), CLEAN).unwrap();
        assert_eq!(clean.values().map(|unit| unit.password.expose()).collect::<Vec<_>>(), ["p,w;1", "0042"]);
        assert_eq!(
            (clean["A1"].mac, clean["A2"].address),
            (Some(Mac([12, 0xc4, 0x7a, 0, 0, 1])), Some([192, 0, 2, 7].into()))
        );
        for saved in [
            "\u{feff}sep=;\r\nDelivery 7, serial and MAC list;;;\r\n;;;\r\nPassword;S/N;IPMI MAC;IP\r\n\"p,w;1\";A1;0CC47A000001;DHCP\r\n0042;A2;;192.0.2.7\r\n;;;\r\n",
            "serial\tmac\taddress\tpassword\t\n A1 \t0cc4.7a00.0001\t\tp,w;1\n\nserial\tmac\taddress\tpassword\t\nA2\t\t192.0.2.7\t=\"0042\"",
            &format!("{CLEAN}A2,,192.0.2.7,0042\n"),
        ] {
            assert_eq!(import(&Units::new(), saved).as_ref(), Ok(&clean), "{saved}");
        }
    }

    #[test]
    fn a_fault_is_named_by_its_line_and_quotes_no_password() {
        for (line, expected) in [
            ("A3,hush,,hush", "the MAC is not"),
            ("A3,,hush,hush", "the address is not"),
            ("A3,,,hush", "neither a MAC nor an address"),
            ("Total: 2", "neither a MAC nor an address"),
            ("A3,,192.0.2.8,", "no password"),
            ("A3,,192.0.2.8,hush,more", "more cells"),
            ("A3,,192.0.2.8,\"hush\nA4,,192.0.2.9,hush", "quote that is not closed"),
            ("A3,,192.0.2.8,hush,", "more cells"),
            ("A3,,192.0.2.8,1.23457E+11", "rounded the password"),
            ("a1,,192.0.2.8,hush", "line 2 has this serial number"),
            ("A3,0C-C4-7A-00-00-01,,hush", "line 2 has 0c:c4:7a:00:00:01"),
        ] {
            let error = import(&Units::new(), &format!("{CLEAN}\n{line}\n")).unwrap_err();
            assert!(
                error.starts_with("line 5: ") && error.contains(expected) && !error.contains("hush"),
                "{error}"
            );
        }
        let notes = "Serial,IP,Password,Notes\nA1,192.0.2.1,a,\"spare\nA2,192.0.2.2,b,\n";
        assert!(import(&Units::new(), notes).unwrap_err().starts_with("line 2: a cell runs on"));
        assert_eq!(import(&Units::new(), &notes.replace("spare", "two,\nlines\"")).unwrap().len(), 2);
        assert!(import(&Units::new(), "A1,0c:c4:7a:00:00:01,hush").unwrap_err().contains("--column"));
        assert!(import(&Units::new(), &" ".repeat(sheet::MAX_BYTES + 1)).unwrap_err().contains("4 MiB"));
    }

    #[test]
    fn a_later_file_adds_and_corrects_and_takes_nobodys_place() {
        let first = import(&Units::new(), CLEAN).unwrap();
        let second = import(&first, "Serial,IP,Password\nA2,192.0.2.8,new\nA3,192.0.2.7,x").unwrap();
        assert_eq!(
            (second.len(), &second["A1"], second["A2"].password.expose().as_str()),
            (3, &first["A1"], "new")
        );
        assert!(
            import(&first, "Serial,IP,Password\nA3,192.0.2.7,x")
                .unwrap_err()
                .contains("the unit A2 was imported with")
        );
    }

    #[test]
    fn each_limit_holds_at_its_value_and_refuses_one_more() {
        fn units(numbers: std::ops::Range<usize>) -> String {
            let lines = numbers.map(|number| format!("S{number},10.0.{}.{},p\n", number / 256, number % 256));
            format!("Serial,IP,Password\n{}", lines.collect::<String>())
        }
        type Make = fn(usize) -> String;
        let limits: [(usize, Make, &str); 3] = [
            (30, |row| format!("{}{CLEAN}", "title\n".repeat(row - 1)), "first 30 rows"),
            (80, |length| format!("{CLEAN}A3,,192.0.2.8,{}\n", "p".repeat(length)), "over 80 bytes"),
            (4096, |count| units(0..count), "at most 4096 units"),
        ];
        let mut last = Units::new();
        for (limit, make, named) in limits {
            last = import(&Units::new(), &make(limit)).expect(named);
            let error = import(&Units::new(), &make(limit + 1)).unwrap_err();
            assert!(error.contains(named), "{error}");
        }
        assert!(import(&last, &units(4096..4097)).unwrap_err().contains("over 4096 units"));
    }
}
