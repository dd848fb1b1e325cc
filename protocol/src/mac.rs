use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An Ethernet address. It parses from any usual spelling and prints as `aa:bb:cc:dd:ee:ff`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mac(pub [u8; 6]);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a MAC address; write six bytes in hex, such as 0c:c4:7a:6b:84:20")]
pub struct MacError(String);

impl Mac {
    /// Whether a NIC can have this address. BMCs fill unknown ones with zeros or ones.
    pub fn is_usable(self) -> bool {
        self.0 != [0; 6] && self.0[0] & 1 == 0
    }

    /// Twelve lower-case hex digits.
    pub fn to_hex(self) -> String {
        hex::encode(self.0)
    }
}

impl FromStr for Mac {
    type Err = MacError;

    fn from_str(text: &str) -> Result<Self, MacError> {
        let error = || MacError(crate::text::clean(text, 40));
        let groups: Vec<&str> = text.trim().splitn(7, [':', '-', '.', ' ']).collect();
        let digits = match groups.len() {
            // BSD tools drop each byte's leading zero.
            6 if groups.iter().all(|group| matches!(group.len(), 1 | 2)) => {
                groups.iter().map(|group| format!("{group:0>2}")).collect()
            }
            count @ 1..=3 if groups.iter().all(|group| group.len() == 12 / count) => groups.concat(),
            _ => return Err(error()),
        };
        let mut bytes = [0; 6];
        hex::decode_to_slice(digits, &mut bytes).map_err(|_| error())?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d, e, f] = self.0;
        write!(out, "{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{f:02x}")
    }
}

impl fmt::Debug for Mac {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl Serialize for Mac {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Mac {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
        } else {
            <[u8; 6]>::deserialize(deserializer).map(Self)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_is_the_same_address() {
        for text in [
            "0c:c4:7a:0b:84:20",
            "0C-C4-7A-0B-84-20",
            "0cc4.7a0b.8420",
            "0cc47a-0b8420",
            "0CC47A0B8420",
            "c:c4:7a:b:84:20",
            " 0c c4 7a 0b 84 20\r\n",
        ] {
            assert_eq!(text.parse(), Ok(Mac([0x0c, 0xc4, 0x7a, 0x0b, 0x84, 0x20])), "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in
            ["", "Not Available", "0c:c4:7a:0b:84", "0c:c4:7a:0b:84:20:01", "0cc4.7a0b8.420", "é:é:é:é:é:é"]
        {
            assert!(text.parse::<Mac>().is_err(), "{text}");
        }
    }
}
