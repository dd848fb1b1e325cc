//! Names that people and BMCs spell in different ways.

const LEGAL_FORMS: [&str; 7] = ["inc", "corp", "corporation", "co", "ltd", "llc", "gmbh"];

/// Without case and punctuation. A `+` stays, since a Gen10+ is not a Gen10.
pub fn fold(name: &str) -> String {
    folded(name).collect()
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    let spelt = |c: char| c.to_lowercase().chain(if c == '+' { "plus" } else { "" }.chars());
    name.chars().flat_map(spelt).filter(|c| c.is_alphanumeric())
}

/// Lower-case letters and digits with single dashes between them, of at most `limit` bytes.
pub fn slug(name: &str, limit: usize) -> String {
    let lower = name.to_ascii_lowercase().replace('+', " plus ");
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

    /// Quick where it is another type.
    pub fn is(&self, manufacturer: &str, kind: &str) -> bool {
        self.0.rsplit('/').next().is_some_and(|own| folded(kind).eq(own.chars()))
            && *self == Self::new(manufacturer, kind)
    }

    pub fn id(&self) -> &str {
        &self.0
    }
}
