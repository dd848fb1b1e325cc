//! Which column of a vendor's spreadsheet holds what.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use rackwright_protocol::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Field {
    Serial,
    Mac,
    Address,
    Username,
    Password,
}

/// Words that say that a column is about the BMC, and ones that say that it is about another part.
const BMC: [&str; 12] =
    ["bmc", "ipmi", "idrac", "drac", "ilo", "xcc", "imm", "cimc", "irmc", "mgmt", "management", "oob"];
const OTHER: [&str; 13] =
    ["nic", "lan", "eth", "lom", "host", "onboard", "pxe", "os", "bios", "board", "disk", "psu", "gateway"];

pub type Columns = BTreeMap<Field, usize>;

impl Field {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// What a heading is for, and how well it fits.
    fn of(heading: &str) -> Option<(Self, u8)> {
        let heading = heading.to_lowercase();
        let words: Vec<&str> =
            heading.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
        let whole = words.concat();
        // Without what it says of the BMC, so that `BMCMACAddress` reads as `BMC MAC address` does.
        let bare = BMC.iter().find_map(|word| whole.strip_prefix(word)).unwrap_or(&whole);
        let has = |any: &[&str]| any.iter().any(|word| words.contains(word) || bare == *word);
        let field = if whole.contains("password") || has(&["pass", "pwd", "passwd", "pw"]) {
            Self::Password
        } else if has(&["user", "username", "login", "userid", "account"]) {
            Self::Username
        } else if has(&["mac", "macaddress", "macaddr"]) {
            Self::Mac
        } else if has(&["ip", "ipv", "ipaddress", "ipaddr"]) || bare == "address" {
            Self::Address
        } else if whole.contains("serial") || whole.contains("servicetag") || has(&["sn"]) {
            Self::Serial
        } else {
            return None;
        };
        let of_bmc = has(&BMC) || bare.len() < whole.len();
        match (field, of_bmc) {
            (Self::Serial, true) => Some((field, 0)),
            _ if has(&["type", "policy", "mode", "status"]) => None,
            // The BMC's own NIC, or the host's for management.
            (_, true) if has(&OTHER) => Some((field, 1)),
            (_, true) => Some((field, 2)),
            (Self::Mac | Self::Address, false) if has(&["system", "server", "ethernet"]) => None,
            (_, false) => (!has(&OTHER)).then_some((field, 1)),
        }
    }
}

/// `None` if these are not the headings. `named` gives the headings of some fields.
pub fn find(headings: &[&str], named: &[(Field, String)]) -> Result<Option<Columns>> {
    let mut fitting: BTreeMap<Field, Vec<(u8, usize)>> = BTreeMap::new();
    for (index, heading) in headings.iter().enumerate() {
        let given = named.iter().find(|(_, name)| name.trim().to_lowercase() == heading.to_lowercase());
        let guessed =
            || Field::of(heading).filter(|(field, _)| named.iter().all(|(other, _)| other != field));
        if let Some((field, fit)) = given.map(|(field, _)| (*field, u8::MAX)).or_else(guessed) {
            fitting.entry(field).or_default().push((fit, index));
        }
    }
    let has = |field| fitting.contains_key(&field);
    let has_named = named.iter().all(|(field, name)| name.is_empty() || has(*field));
    if !(has(Field::Serial) && has(Field::Password) && (has(Field::Mac) || has(Field::Address)) && has_named)
    {
        return Ok(None);
    }
    let mut columns = Columns::new();
    for (field, mut fits) in fitting {
        fits.sort_by_key(|(fit, _)| std::cmp::Reverse(*fit));
        if let [(best, one), (next, other), ..] = fits[..]
            && best == next
        {
            let (name, [one, other]) =
                (field.name(), [one, other].map(|index| text::clean(headings[index], 60)));
            bail!("both \"{one}\" and \"{other}\" could be the {name}; choose with --column '{name}={one}'");
        }
        // An empty heading leaves the field out.
        if named.iter().all(|(other, name)| *other != field || !name.is_empty()) {
            columns.insert(field, fits[0].1);
        }
    }
    Ok(Some(columns))
}

#[cfg(test)]
mod tests {
    use super::{Field::*, *};

    fn found(headings: &str, named: &[(Field, String)]) -> Result<Option<Vec<(Field, usize)>>, String> {
        let columns =
            find(&headings.split(',').collect::<Vec<_>>(), named).map_err(|error| error.to_string())?;
        Ok(columns.map(|columns| columns.into_iter().collect()))
    }

    #[test]
    fn the_bmcs_columns_are_told_from_the_hosts() {
        for (headings, expected) in [
            ("serial,mac,password", vec![(Serial, 0), (Mac, 1), (Password, 2)]),
            (
                "S/N,NIC1 MAC,MAC,IPMI MAC Address,BIOS Password,BMC PWD",
                vec![(Serial, 0), (Mac, 3), (Password, 5)],
            ),
            (
                "Service Tag,Shipping Address,iDRAC IP,iDRACUser,Factory password",
                vec![(Serial, 0), (Address, 2), (Username, 3), (Password, 4)],
            ),
            (
                "System Serial,System MAC,BMC IP,iDRAC Password Type,Password",
                vec![(Serial, 0), (Address, 2), (Password, 4)],
            ),
            (
                "Board Serial,BMC Serial,serial_number,BMCMACAddress,pass",
                vec![(Serial, 2), (Mac, 3), (Password, 4)],
            ),
        ] {
            assert_eq!(found(headings, &[]), Ok(Some(expected)), "{headings}");
        }
        assert!(found("Serial,Mgmt NIC MAC,MAC,Password", &[]).is_err());
        assert_eq!(found("Serial,LAN1 MAC,Password", &[]), Ok(None));
    }

    #[test]
    fn doubt_is_settled_by_the_operator() {
        let headings = "Serial,MAC 1,MAC 2,Kennwort";
        let password = (Password, "kennwort".to_owned());
        assert!(
            found(headings, std::slice::from_ref(&password)).unwrap_err().ends_with("--column 'mac=MAC 1'")
        );
        assert_eq!(
            found(headings, &[password, (Mac, "MAC 2".into())]),
            Ok(Some(vec![(Serial, 0), (Mac, 2), (Password, 3)]))
        );
    }
}
