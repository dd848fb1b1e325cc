//! Firmware versions. They are vendors' strings, which BMCs and catalogues decorate differently.

use std::cmp::Ordering;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Year, month and day.
type Date = [u32; 3];

/// Whether the two name one release. A date counts only where both have one.
pub fn same(a: &str, b: &str) -> bool {
    let ((a, a_date), (b, b_date)) = (split(a), split(b));
    a == b && a_date.zip(b_date).is_none_or(|(a, b)| a == b)
}

/// Oldest first, with runs of digits as numbers. It is a total order, but only a guess at the vendor's.
pub fn order(a: &str, b: &str) -> Ordering {
    let key = |version: &str| {
        let (core, date) = split(version);
        let runs = core.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|run| {
            let digits = run.iter().skip_while(|byte| **byte == b'0').copied().collect::<Vec<_>>();
            if run[0].is_ascii_digit() { (digits.len() + 1, digits) } else { (0, run.to_vec()) }
        });
        (runs.collect::<Vec<_>>(), date)
    };
    key(a).cmp(&key(b))
}

/// Whether `version` is `least` or later.
pub fn reaches(version: &str, least: &str) -> bool {
    same(version, least) || order(version, least).is_ge()
}

/// The version proper, in lower case, and its date.
fn split(version: &str) -> (String, Option<Date>) {
    let lower = version.to_lowercase();
    let mut words: Vec<&str> =
        lower.split([' ', '\t', '(', ')', '_', ',']).filter(|word| !word.is_empty()).collect();
    let dated =
        (0..words.len()).find_map(|at| date(&words[at..]).map(|(date, length)| (date, at..at + length)));
    // Some versions are nothing but a date.
    let date = dated.filter(|(_, place)| place.len() < words.len()).map(|(date, place)| {
        words.drain(place);
        date
    });
    // What comes before "v2.60" or "Ver 2.1" names the product.
    let numeric = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    for at in 0..words.len() {
        if let Some(rest) = words[at].strip_prefix('v').filter(|rest| numeric(rest) && rest.contains('.')) {
            words[at] = rest;
            return (words[at..].join(" "), date);
        }
        if matches!(words[at], "ver" | "version") && words.get(at + 1).is_some_and(|next| numeric(next)) {
            return (words[at + 1..].join(" "), date);
        }
    }
    (words.join(" "), date)
}

/// The date that `words` start with, and how many of them it takes.
fn date(words: &[&str]) -> Option<(Date, usize)> {
    let valid = |date: Date| {
        ((1990..2200).contains(&date[0]) && (1..=12).contains(&date[1]) && (1..=31).contains(&date[2]))
            .then_some(date)
    };
    if let [month, day, year, ..] = words
        && let Some(month) = (1..).zip(MONTHS).find_map(|(number, name)| (name == *month).then_some(number))
    {
        return Some((valid([year.parse().ok()?, month, day.parse().ok()?])?, 3));
    }
    let numbers: Vec<u32> =
        words.first()?.split(['/', '-']).map(str::parse).collect::<Result<_, _>>().ok()?;
    let [a, b, c] = numbers[..] else { return None };
    Some((valid([c, a, b]).or(valid([a, b, c]))?, 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decoration_makes_no_difference() {
        for (shown, listed) in [
            ("2.72 Sep 04 2022", "2.72"),
            ("iLO 5 v2.72", "2.72"),
            ("A42 v2.60 (08/11/2022)", "2.60_08-11-2022"),
            ("A42 v2.60 (08/11/2022)", "2.60"),
            ("BIOS Date: 11/09/2023 Ver 2.1", "2.1"),
            (" U8E126F-2.20", "u8e126f-2.20"),
        ] {
            assert!(same(shown, listed) && reaches(shown, listed) && reaches(listed, shown), "{shown}");
        }
    }

    #[test]
    fn other_releases_stay_apart() {
        for (older, newer) in [
            ("2.7", "2.72"),
            ("1.9.2", "1.10.2"),
            ("2.1", "2.1a"),
            ("2.60", "2.60.1"),
            ("2.72 Sep 04 2022", "2.73"),
            ("A42 v2.60 (08/11/2022)", "2.60_09-01-2022"),
            ("2023-01-05", "2023-02-05"),
            ("1.99999999999999999999999", "1.100000000000000000000000"),
            ("", "1"),
        ] {
            assert!(!same(older, newer) && order(older, newer).is_lt(), "{older}");
            assert!(reaches(newer, older) && !reaches(older, newer), "{older}");
        }
    }
}
