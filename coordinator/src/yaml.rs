//! YAML that comes out of Secrets.

/// Says where a document is wrong without quoting it, since the parser's messages can hold values.
pub fn complaint(error: &serde_saphyr::Error) -> String {
    let message = error.without_snippet().to_string();
    let place = error
        .location()
        .map(|at| format!(" at line {}, column {}", at.line(), at.column()))
        .unwrap_or_default();
    // These name one of our own fields.
    let field = |kind: &str| {
        Some(format!("{kind} {}", message.split_once(&format!("{kind} `"))?.1.split_once('`')?.0))
    };
    let what = field("missing field").unwrap_or_else(|| "invalid YAML, or a value of the wrong kind,".into());
    format!("{what}{place}; check the indentation, and put quotes around values with special characters")
}
