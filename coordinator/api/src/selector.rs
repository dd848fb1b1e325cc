//! Label selectors as kubectl takes them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

const MAX_BYTES: usize = 4096;
const FORMS: &str =
    "write KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B), KEY or !KEY, with commas between";

/// Empty text selects everything.
pub fn parse(text: &str) -> Result<LabelSelector, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("a label selector may have {MAX_BYTES} bytes"));
    }
    let mut selector = LabelSelector::default();
    if text.trim().is_empty() {
        return Ok(selector);
    }
    let mut in_list = false;
    let terms = text.split(|c| {
        in_list = c == '(' || (in_list && c != ')');
        c == ',' && !in_list
    });
    for term in terms {
        let (key, operator, values) =
            split(term.trim()).ok_or_else(|| format!("{term:?} is no label selector; {FORMS}"))?;
        let (key, values) = (key.trim().to_owned(), values.iter().map(|value| value.trim().to_owned()));
        let mut values: Vec<String> = values.collect();
        // A map holds only one of two demands on a key.
        let is_taken = selector.match_labels.as_ref().is_some_and(|labels| labels.contains_key(&key));
        if operator == "In" && values.len() == 1 && !is_taken {
            selector.match_labels.get_or_insert_default().insert(key, values.remove(0));
        } else {
            let values = (!values.is_empty()).then_some(values);
            let requirement = LabelSelectorRequirement { key, operator: operator.into(), values };
            selector.match_expressions.get_or_insert_default().push(requirement);
        }
    }
    check(&selector).map_err(|why| format!("{why}; {FORMS}"))?;
    Ok(selector)
}

/// A term's key, operator and values.
fn split(term: &str) -> Option<(&str, &'static str, Vec<&str>)> {
    if let Some((head, list)) = term.split_once('(') {
        let (key, word) = head.trim_end().rsplit_once(char::is_whitespace)?;
        let (_, operator) = [("in", "In"), ("notin", "NotIn")].into_iter().find(|(it, _)| *it == word)?;
        return Some((key, operator, list.strip_suffix(')')?.split(',').collect()));
    }
    for (sign, operator) in [("!=", "NotIn"), ("==", "In"), ("=", "In")] {
        if let Some((key, value)) = term.split_once(sign) {
            return Some((key, operator, vec![value]));
        }
    }
    Some(term.strip_prefix('!').map_or((term, "Exists", vec![]), |key| (key, "DoesNotExist", vec![])))
}

/// What Kubernetes checks of a selector in its own kinds, but not in custom ones.
pub fn check(selector: &LabelSelector) -> Result<(), String> {
    for (key, value) in selector.match_labels.iter().flatten() {
        check_label(key, std::slice::from_ref(value))?;
    }
    for LabelSelectorRequirement { key, operator, values } in selector.match_expressions.iter().flatten() {
        let values = values.as_deref().unwrap_or_default();
        check_label(key, values)?;
        match (operator.as_str(), values) {
            ("In" | "NotIn", [_, ..]) | ("Exists" | "DoesNotExist", []) => {}
            _ => {
                return Err(format!(
                    "{key} needs In or NotIn with values, or Exists or DoesNotExist without"
                ));
            }
        }
    }
    Ok(())
}

fn check_label(key: &str, values: &[String]) -> Result<(), String> {
    let is_word = |text: &str, limit: usize| {
        text.len() <= limit
            && text.starts_with(char::is_alphanumeric)
            && text.ends_with(char::is_alphanumeric)
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let is_key = match key.split_once('/') {
        Some((prefix, name)) => is_word(prefix, 253) && is_word(name, 63),
        None => is_word(key, 63),
    };
    if !is_key {
        return Err(format!("{key:?} cannot be a label's key"));
    }
    match values.iter().find(|value| !value.is_empty() && !is_word(value, 63)) {
        Some(value) => Err(format!("{value:?} cannot be a label's value")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use kube::core::{Selector, SelectorExt};

    use super::*;

    #[test]
    fn each_form_selects_what_it_does_for_kubectl() {
        let labels =
            [("a", "1"), ("example.com/b", "2"), ("e", "")].map(|(k, v)| (k.into(), v.into())).into();
        let selects = |text| Selector::try_from(parse(text).unwrap()).unwrap().matches(&labels);
        for text in ["", "a", "!c", "a=1", " a == 1 ", "c!=1", "e=", "a in (2, 1),example.com/b notin(1)"] {
            assert!(selects(text), "{text}");
        }
        for text in ["c", "!a", "a=2", "a!=1", "a=", "a in (2,3)", "a notin (1,2)", "a=2,a=1", "a=1,a=2"] {
            assert!(!selects(text), "{text}");
        }
    }

    #[test]
    fn a_slip_is_refused_rather_than_selecting_more() {
        for text in
            [",", "a,", "=1", "a b", "a=1 b=2", "a in (1", "a in 1", "a of (1)", "!a=1", "a>1", "a=1=2"]
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
