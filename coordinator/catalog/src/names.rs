//! Names that people and BMCs spell in different ways.

const LEGAL_FORMS: [&str; 7] = ["inc", "corp", "corporation", "co", "ltd", "llc", "gmbh"];

/// Without case and punctuation. A `+` stays, since a Gen10+ is not a Gen10.
pub fn fold(name: &str) -> String {
    name.to_lowercase().replace('+', "plus").chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Lower-case letters and digits with single dashes between them, of at most `limit` bytes.
pub fn slug(name: &str, limit: usize) -> String {
    let lower = name.to_ascii_lowercase().replace('+', "plus");
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-");
    slug.truncate(limit);
    slug.trim_end_matches('-').into()
}

/// A manufacturer and a type, equal to every other spelling of the two.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Model(String);

impl Model {
    pub fn new(manufacturer: &str, kind: &str) -> Self {
        let mut words: Vec<String> = manufacturer.split([' ', ',']).map(fold).collect();
        while words.len() > 1
            && words.last().is_some_and(|last| last.is_empty() || LEGAL_FORMS.contains(&&**last))
        {
            words.pop();
        }
        Self(format!("model:{}/{}", words.concat(), fold(kind)))
    }

    pub fn id(&self) -> &str {
        &self.0
    }
}
