//! Gathering either protocol's findings within the limits of a `Health`.

use rackwright_protocol::{
    hardware::MAX_TEXT,
    health::{Health, MAX_READINGS, Severity},
};

/// The longest message of a log entry, in characters.
pub const MAX_MESSAGE: usize = 256;

#[derive(Default)]
pub struct Findings(pub Health);

impl Findings {
    pub fn part(&mut self, name: &str, severity: Severity) {
        self.0.overall = self.0.overall.max(Some(severity));
        let complaints = &mut self.0.complaints;
        if severity != Severity::Ok
            && complaints.len() < MAX_READINGS
            && !complaints.iter().any(|it| it == name)
        {
            complaints.push(name.to_owned());
        }
    }

    /// Numbers a name that is taken. The range leaves out what BMCs write for "no reading", such as -128
    /// and 255, and keeps margins, which are negative.
    pub fn temperature(&mut self, name: &str, celsius: f64) {
        let known = &mut self.0.temperatures;
        if known.len() == MAX_READINGS || !(-120.0..250.0).contains(&celsius) {
            return;
        }
        let stem: String = name.chars().take(MAX_TEXT - " (128)".len()).collect();
        let mut names = [name.to_owned()].into_iter().chain((2..).map(|n| format!("{stem} ({n})")));
        let free = names.find(|name| known.iter().all(|(taken, _)| taken != name));
        known.extend(free.map(|name| (name, (celsius * 1000.0).round() as i32)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_129th_temperature_and_complaint_are_left_out() {
        let mut findings = Findings::default();
        for number in 1..=129 {
            findings.temperature(&number.to_string(), 20.0);
            findings.part(&number.to_string(), Severity::Warning);
        }
        assert_eq!([findings.0.temperatures.len(), findings.0.complaints.len()], [128; 2]);
    }
}
