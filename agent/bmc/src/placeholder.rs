//! What boards say when nobody filled a field in.

use rackwright_protocol::{hardware::MAX_TEXT, text::clean};

/// In lower case, with only letters and digits kept.
const PLACEHOLDERS: &[&str] = &[
    "",
    "0123456789",
    "123456789",
    "1234567890",
    "baseboardserialnumber",
    "chassisserialnumber",
    "default",
    "defaultstring",
    "empty",
    "na",
    "nil",
    "none",
    "notapplicable",
    "notavailable",
    "notdefined",
    "notpresent",
    "notprovided",
    "notset",
    "notspecified",
    "null",
    "oem",
    "systemmanufacturer",
    "systemproductname",
    "systemserialnumber",
    "tbd",
    "tobefilledbyoem",
    "unavailable",
    "undefined",
    "unknown",
    "unspecified",
];

/// The text, cleaned, unless it is a placeholder.
pub fn meaningful(text: &str) -> Option<String> {
    let text = clean(text, MAX_TEXT);
    let folded: String = text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    (!PLACEHOLDERS.contains(&folded.as_str())).then_some(text)
}

/// As `meaningful`, and also drops fillers such as `00000000`, which would be fine as a version.
pub fn serial(text: &str) -> Option<String> {
    let filled_with = |text: &str, filler| text.chars().all(|c| c.to_ascii_lowercase() == filler || c == '-');
    meaningful(text).filter(|text| !['0', 'f', 'x', 'ÿ'].iter().any(|filler| filled_with(text, *filler)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_dropped_and_values_are_cleaned() {
        for text in ["          ", "To be filled by O.E.M.", "N/A", "Default string", "-*", "0000000", "XXXX"]
        {
            assert_eq!(serial(text), None, "{text}");
        }
        assert_eq!(serial(" S889\x1b914 ").as_deref(), Some("S889 914"));
        assert_eq!(meaningful("0.0").as_deref(), Some("0.0"));
    }
}
