//! A `hostSelector`, in Kubernetes' spellings and in Metal3's.

use std::{collections::BTreeMap, fmt};

use rackwright_api::demand::{HostRequirement, HostSelector};
use rackwright_protocol::report::Problem;

use super::invalid;

#[derive(Debug, PartialEq)]
pub struct Requirement<'a> {
    key: &'a str,
    test: Test<'a>,
}

#[derive(Debug, PartialEq)]
enum Test<'a> {
    In(&'a [String]),
    NotIn(&'a [String]),
    Exists,
    Absent,
    Above(i64),
    Below(i64),
}

pub fn requirements(selector: Option<&HostSelector>) -> Result<Vec<Requirement<'_>>, Problem> {
    let labels = selector.iter().flat_map(|selector| &selector.match_labels);
    let labels =
        labels.map(|(key, value)| Ok(Requirement { key, test: Test::In(std::slice::from_ref(value)) }));
    labels.chain(selector.iter().flat_map(|selector| &selector.match_expressions).map(requirement)).collect()
}

fn requirement(
    HostRequirement { key, operator, values }: &HostRequirement,
) -> Result<Requirement<'_>, Problem> {
    let number = match &values[..] {
        [value] => value.trim().parse().ok(),
        _ => None,
    };
    let test = match (operator.to_ascii_lowercase().as_str(), values.len()) {
        ("in", 1..) | ("=" | "==", 1) => Ok(Test::In(values)),
        ("notin", 1..) | ("!=", 1) => Ok(Test::NotIn(values)),
        ("exists", 0) => Ok(Test::Exists),
        ("doesnotexist" | "!", 0) => Ok(Test::Absent),
        ("gt", _) => number.map(Test::Above).ok_or("one whole number"),
        ("lt", _) => number.map(Test::Below).ok_or("one whole number"),
        ("in" | "notin", _) => Err("at least one value"),
        ("=" | "==" | "!=", _) => Err("exactly one value"),
        _ => Err("no values"),
    };
    let test = test.map_err(|needed| invalid(format!("hostSelector: give `{key} {operator}` {needed}")))?;
    Ok(Requirement { key, test })
}

/// One selector with the requirements of both.
pub fn both(first: Option<&HostSelector>, second: Option<&HostSelector>) -> Option<HostSelector> {
    let (Some(first), Some(second)) = (first, second) else { return first.or(second).cloned() };
    let mut joint = first.clone();
    joint.match_expressions.extend(second.match_labels.iter().map(|(key, value)| HostRequirement {
        key: key.clone(),
        operator: "In".into(),
        values: vec![value.clone()],
    }));
    joint.match_expressions.extend(second.match_expressions.clone());
    Some(joint)
}

pub fn admits(requirements: &[Requirement], labels: &BTreeMap<String, String>) -> bool {
    requirements.iter().all(|requirement| requirement.holds(labels))
}

impl Requirement<'_> {
    pub fn holds(&self, labels: &BTreeMap<String, String>) -> bool {
        let value = labels.get(self.key);
        let number = || value?.parse::<i64>().ok();
        match self.test {
            Test::In(values) => value.is_some_and(|value| values.contains(value)),
            Test::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
            Test::Exists => value.is_some(),
            Test::Absent => value.is_none(),
            Test::Above(bound) => number().is_some_and(|number| number > bound),
            Test::Below(bound) => number().is_some_and(|number| number < bound),
        }
    }
}

/// As kubectl writes it.
impl fmt::Display for Requirement<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key;
        match self.test {
            Test::In([value]) => write!(out, "{key}={value}"),
            Test::NotIn([value]) => write!(out, "{key}!={value}"),
            Test::In(values) => write!(out, "{key} in ({})", values.join(",")),
            Test::NotIn(values) => write!(out, "{key} notin ({})", values.join(",")),
            Test::Exists => write!(out, "{key}"),
            Test::Absent => write!(out, "!{key}"),
            Test::Above(bound) => write!(out, "{key}>{bound}"),
            Test::Below(bound) => write!(out, "{key}<{bound}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judge(written: &str) -> Option<bool> {
        let words: Vec<_> = written.split(' ').collect();
        let expression = json!({"key": words[0], "operator": words[1], "values": words[2..]});
        let selector = serde_json::from_value(json!({"matchExpressions": [expression]})).unwrap();
        Some(admits(&requirements(Some(&selector)).ok()?, &[("n".into(), "10".into())].into()))
    }

    #[test]
    fn both_sets_of_spellings_mean_the_same() {
        let holding =
            ["n In 9 10", "n = 10", "n == 10", "n notin 9", "x != 9", "n Exists", "x !", "x DoesNotExist"];
        for written in holding.into_iter().chain(["n Gt 9", "n lt 11"]) {
            assert_eq!(judge(written), Some(true), "{written}");
        }
        for written in ["n in 9", "x = 10", "n NotIn 10", "n != 10", "x exists", "n !", "n gt 10", "x Lt 1"] {
            assert_eq!(judge(written), Some(false), "{written}");
        }
        for written in ["n In", "n NotIn", "n = 9 10", "n Exists 10", "n gt many", "n lt 1 2"] {
            assert_eq!(judge(written), None, "{written}");
        }
    }

    #[test]
    fn two_selectors_that_contradict_each_other_admit_nothing() {
        let [a, b] =
            ["1", "2"].map(|value| serde_json::from_value(json!({"matchLabels": {"n": value}})).unwrap());
        let joint = both(Some(&a), Some(&b));
        let admitted = |value: &str| {
            admits(&requirements(joint.as_ref()).unwrap(), &[("n".into(), value.into())].into())
        };
        assert_eq!(["1", "2"].map(admitted), [false, false]);
    }
}
