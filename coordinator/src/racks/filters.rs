//! Reads `macPrefixes.yaml`. Unknown keys are tolerated, as upstream tolerates them.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_protocol::{
    Secret,
    bmc::{Credentials, Protocol},
    filters::{Filter, Filters},
    text,
};
use serde::Deserialize;

pub const KEY: &str = "macPrefixes.yaml";
const MAX_BYTES: usize = 256 << 10;
const MAX_ENTRIES: usize = 1024;
const MAX_CREDENTIALS: usize = 16;
/// Of a username or a password. The agent holds a copy for each BMC.
const MAX_CREDENTIAL_BYTES: usize = 256;
const MAX_TAGS: usize = 32;
const MAX_NTP_SERVERS: usize = 8;
/// Each is probed at every address of a sweep.
pub const MAX_SERVICES: usize = 8;
/// IPMI's 16 bytes, less the six letters that follow.
const MAX_PREFIX: usize = 10;
const DEFAULT_PREFIX: &str = "metal-";

#[derive(Clone, Debug, PartialEq)]
pub struct FilterFile {
    pub filters: Filters,
    /// Of the accounts that Rackwright creates.
    pub username_prefix: String,
}

impl Default for FilterFile {
    fn default() -> Self {
        Self { filters: Filters::default(), username_prefix: DEFAULT_PREFIX.into() }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    temporary_password: Option<String>,
    username_prefix: Option<String>,
    ntp_servers: Option<Vec<String>>,
    mac_prefixes: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    mac_prefix: Option<String>,
    address_range: Option<String>,
    vendor: Option<String>,
    protocol: Option<String>,
    port: Option<u16>,
    tags: Option<Vec<Tag>>,
    default_credentials: Option<Vec<Account>>,
    disregard: Option<bool>,
}

#[derive(Deserialize)]
struct Tag {
    key: String,
    value: String,
}

#[derive(Deserialize)]
struct Account {
    username: String,
    password: String,
}

/// Errors end up in a condition, so they quote no value that could be a password.
pub fn parse(bytes: &[u8]) -> Result<FilterFile, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("it is over {} KiB", MAX_BYTES >> 10));
    }
    let text = text::decode(bytes).map_err(|error| error.to_string())?;
    let file: File = serde_saphyr::from_str(&text).map_err(|error| crate::yaml::complaint(&error))?;
    if file.mac_prefixes.len() > MAX_ENTRIES {
        return Err(format!("macPrefixes has more than {MAX_ENTRIES} entries"));
    }
    let entries = file.mac_prefixes.into_iter().enumerate();
    let entries =
        entries.map(|(index, entry)| filter(entry).map_err(|why| format!("macPrefixes[{index}]: {why}")));
    let entries = entries.collect::<Result<Vec<_>, _>>()?;
    let services: std::collections::BTreeSet<_> =
        entries.iter().map(|entry| (entry.protocol, entry.port)).collect();
    if services.len() > MAX_SERVICES {
        return Err(format!("macPrefixes names more than {MAX_SERVICES} pairs of protocol and port"));
    }
    let username_prefix = present(file.username_prefix).unwrap_or_else(|| DEFAULT_PREFIX.into());
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if username_prefix.len() > MAX_PREFIX || !username_prefix.chars().all(is_plain) {
        return Err(format!(
            "usernamePrefix must be at most {MAX_PREFIX} letters, digits, dashes and underscores"
        ));
    }
    if file.temporary_password.as_ref().is_some_and(|password| password.len() > MAX_CREDENTIAL_BYTES) {
        return Err(format!("temporaryPassword must be at most {MAX_CREDENTIAL_BYTES} bytes"));
    }
    let temporary_password = file.temporary_password.filter(|password| !password.is_empty()).map(Secret::new);
    let ntp_servers: Vec<String> =
        file.ntp_servers.into_iter().flatten().filter_map(|server| present(Some(server))).collect();
    let is_host = |server: &String| {
        server.len() <= 253 && server.chars().all(|c| c.is_ascii_alphanumeric() || ".-:".contains(c))
    };
    if ntp_servers.len() > MAX_NTP_SERVERS || !ntp_servers.iter().all(is_host) {
        return Err(format!("ntpServers must list at most {MAX_NTP_SERVERS} host names or addresses"));
    }
    Ok(FilterFile { filters: Filters { temporary_password, entries, ntp_servers }, username_prefix })
}

fn filter(entry: Entry) -> Result<Filter, String> {
    let mac_prefix = present(entry.mac_prefix).map(|prefix| mac_prefix(&prefix)).transpose()?;
    let range = present(entry.address_range).map(|range| address_range(&range)).transpose()?;
    let vendor = present(entry.vendor).map(|vendor| text::clean(&vendor, 128).to_lowercase());
    if mac_prefix.is_none() && range.is_none() && vendor.is_none() {
        return Err("it needs a macPrefix, an addressRange or a vendor".into());
    }
    let mut disregard = entry.disregard.unwrap_or(false);
    let protocol = match present(entry.protocol).map(|name| name.to_ascii_lowercase()).as_deref() {
        Some("redfish") => Protocol::Redfish,
        Some("redfish+http") => Protocol::RedfishHttp,
        Some("ipmi") => Protocol::Ipmi,
        None if disregard => Protocol::Redfish,
        // Upstream's protocol for switches, which are not managed here.
        Some("fscom") => {
            disregard = true;
            Protocol::Redfish
        }
        _ => return Err("protocol must be Redfish, Redfish+HTTP or IPMI".into()),
    };
    let (accounts, tags) = (entry.default_credentials.unwrap_or_default(), entry.tags.unwrap_or_default());
    if !disregard && !(1..=MAX_CREDENTIALS).contains(&accounts.len()) {
        return Err(format!(
            "defaultCredentials must list 1 to {MAX_CREDENTIALS} pairs of username and password"
        ));
    }
    if accounts.iter().any(|it| it.username.len().max(it.password.len()) > MAX_CREDENTIAL_BYTES) {
        return Err(format!("each username and password must be at most {MAX_CREDENTIAL_BYTES} bytes"));
    }
    if tags.len() > MAX_TAGS {
        return Err(format!("it has more than {MAX_TAGS} tags"));
    }
    let credentials =
        accounts.iter().filter(|_| !disregard).map(|a| Credentials::new(&a.username, &a.password));
    Ok(Filter {
        mac_prefix,
        range,
        vendor,
        protocol,
        port: entry.port.filter(|port| *port != 0).unwrap_or(protocol.default_port()),
        credentials: credentials.collect(),
        tags: tags.iter().map(|tag| (text::clean(&tag.key, 128), text::clean(&tag.value, 128))).collect(),
        disregard,
    })
}

fn present(value: Option<String>) -> Option<String> {
    value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn mac_prefix(written: &str) -> Result<String, String> {
    let digits = written.replace([':', '-', '.', ' '], "").to_ascii_lowercase();
    if (1..=12).contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        Ok(digits)
    } else {
        Err("macPrefix must be the first 1 to 12 hex digits of a MAC, such as 08:94:ef".into())
    }
}

fn address_range(written: &str) -> Result<(IpAddr, IpAddr), String> {
    let (first, last) = written.split_once('-').unwrap_or((written, written));
    let ends = first.trim().parse::<IpAddr>().ok().zip(last.trim().parse::<IpAddr>().ok());
    let network = || written.parse::<IpNet>().ok().map(|network| (network.network(), network.broadcast()));
    (ends.or_else(network).filter(|(first, last)| first <= last && first.is_ipv4() == last.is_ipv4()))
        .ok_or_else(|| "addressRange must be like 192.0.2.0/24, 192.0.2.10-192.0.2.50 or 192.0.2.7".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "macPrefixes:\n- macPrefix: \"089400\"\n  protocol: IPMI\n  defaultCredentials:\n  - username: admin\n    password: \"012345\"\n";

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = parse(CLEAN.as_bytes()).unwrap();
        let entry = &clean.filters.entries[0];
        assert_eq!((entry.mac_prefix.as_deref(), entry.port), (Some("089400"), 623));
        assert_eq!(entry.credentials, [Credentials::new("admin", "012345")]);
        for variant in [
            format!("\u{feff}---\n{CLEAN}").replace('\n', "\r\n"),
            CLEAN.replace('"', ""),
            CLEAN.replace("\"089400\"", "08:94:00"),
            CLEAN.replace("089400", "08-94-00 "),
            CLEAN.replace("IPMI", "ipmi\n  port: 0\n  tags:\n  console: SSH-Lenovo"),
        ] {
            assert_eq!(parse(variant.as_bytes()).as_ref(), Ok(&clean), "{variant}");
        }
    }

    #[test]
    fn ranges_have_three_spellings() {
        let range = |first: [u8; 4], last: [u8; 4]| Ok((first.into(), last.into()));
        assert_eq!(address_range("192.0.2.9/30"), range([192, 0, 2, 8], [192, 0, 2, 11]));
        assert_eq!(address_range("192.0.2.1 - 192.0.2.9"), range([192, 0, 2, 1], [192, 0, 2, 9]));
        assert_eq!(address_range("192.0.2.1"), range([192, 0, 2, 1], [192, 0, 2, 1]));
        assert!(
            ["192.0.2.9-192.0.2.1", "192.0.2.1-::1", "rack"]
                .iter()
                .all(|range| address_range(range).is_err())
        );
    }

    #[test]
    fn a_mistake_is_located_and_no_password_is_quoted() {
        for (text, named) in [
            (CLEAN.replace("089400", "zz"), "macPrefixes[0]: macPrefix"),
            (CLEAN.replace("macPrefix:", "macprefix:"), "needs a macPrefix, an addressRange or a vendor"),
            (CLEAN.replace("IPMI", "SSH"), "protocol must be"),
            (CLEAN.replace("macPrefixes", "filters"), "macPrefixes"),
            (CLEAN.replace("username: admin\n    password: ", ""), "line 5"),
            (CLEAN.replace("\"012345\"", "*012345"), "line 6"),
            (CLEAN.replace("IPMI", "IPMI\n  disregard: \"012345\""), "line 4"),
            (format!("usernamePrefix: rackwright-\n{CLEAN}"), "usernamePrefix"),
            (format!("{CLEAN}{}", "#".repeat(MAX_BYTES)), "256 KiB"),
            (format!("{CLEAN}x: {}", "[".repeat(100_000)), "line 7"),
        ] {
            let error = parse(text.as_bytes()).unwrap_err();
            assert!(error.contains(named) && !error.contains("012345"), "{named}: {error}");
        }
    }

    #[test]
    fn upstreams_sample_reads() {
        let Some(sample) = crate::testing::shared("data/manifests/oob-macPrefixes.yaml") else { return };
        let Filters { temporary_password, entries, ntp_servers } = parse(&sample).unwrap().filters;
        assert_eq!((temporary_password.is_some(), ntp_servers.len()), (true, 4));
        assert!(
            matches!(&entries[..], [Filter { mac_prefix: Some(prefix), port: 443, disregard: true, .. }] if prefix == "0894")
        );
    }

    #[test]
    fn each_limit_holds_at_its_value_and_refuses_one_more() {
        fn list(count: usize, item: &str) -> String {
            format!("[{}]", vec![item; count].join(", "))
        }
        fn entries(ports: impl Iterator<Item = usize>) -> String {
            let lines = ports.map(|port| format!("- {{vendor: a, disregard: true, port: {port}}}\n"));
            format!("macPrefixes:\n{}", lines.collect::<String>())
        }
        fn accounts(count: usize) -> String {
            let accounts = list(count, "{username: a, password: b}");
            format!("macPrefixes:\n- {{vendor: a, protocol: IPMI, defaultCredentials: {accounts}}}")
        }
        type Make = fn(usize) -> String;
        let limits: [(usize, Make, &str); 10] = [
            (256 << 10, |size| format!("{CLEAN}{}", "#".repeat(size - CLEAN.len())), "256 KiB"),
            (1024, |count| entries(std::iter::repeat_n(443, count)), "1024 entries"),
            (16, accounts, "1 to 16 pairs"),
            (256, |length| CLEAN.replace("admin", &"a".repeat(length)), "at most 256 bytes"),
            (256, |length| CLEAN.replace("012345", &"a".repeat(length)), "at most 256 bytes"),
            (
                256,
                |length| format!("temporaryPassword: {}\n{CLEAN}", "a".repeat(length)),
                "temporaryPassword",
            ),
            (8, |count| entries(1..=count), "8 pairs of protocol and port"),
            (8, |count| format!("ntpServers: {}\n{CLEAN}", list(count, "a")), "at most 8"),
            (10, |length| format!("usernamePrefix: {}\n{CLEAN}", "a".repeat(length)), "at most 10"),
            (32, |count| format!("{CLEAN}  tags: {}\n", list(count, "{key: a, value: b}")), "32 tags"),
        ];
        for (limit, make, named) in limits {
            parse(make(limit).as_bytes()).expect(named);
            let error = parse(make(limit + 1).as_bytes()).unwrap_err();
            assert!(error.contains(named), "{error}");
        }
    }
}
