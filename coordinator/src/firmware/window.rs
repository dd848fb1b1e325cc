//! Maintenance windows.

use jiff::{Timestamp, ToSpan, civil, tz::TimeZone};
use rackwright_api::machine::Window;
use rackwright_protocol::{UnixTime, report::Problem, text};

const WEEK_SECONDS: u64 = 7 * 86_400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opening {
    /// There are no windows.
    Never,
    OpenUntil(UnixTime),
    OpensAt(UnixTime),
}

impl Opening {
    /// One window that cannot be read closes all, so that it gets noticed.
    pub fn of(windows: &[Window], now: UnixTime) -> Result<Self, Problem> {
        let mut spans = Vec::new();
        for window in windows {
            let invalid =
                |why| Problem::new("InvalidWindow", format!("the window at {}: {why}", window.start));
            spans.extend(around(window, now).map_err(invalid)?);
        }
        let open =
            spans.iter().filter(|(start, end)| (*start..*end).contains(&now)).map(|(_, end)| *end).max();
        let next = spans.iter().map(|(start, _)| *start).filter(|start| *start > now).min();
        Ok(open.map(Self::OpenUntil).or(next.map(Self::OpensAt)).unwrap_or(Self::Never))
    }

    pub fn until(self) -> Option<UnixTime> {
        if let Self::OpenUntil(end) = self { Some(end) } else { None }
    }
}

/// Its starts and ends, from a week ago to a week ahead.
fn around(window: &Window, now: UnixTime) -> Result<Vec<(UnixTime, UnixTime)>, String> {
    let name = window.time_zone.as_deref().map_or("UTC", str::trim);
    let zone = TimeZone::get(name)
        .map_err(|_| format!("there is no time zone {name}; write one such as Europe/Berlin"))?;
    let length = text::duration(&window.duration)?.as_secs();
    if length > WEEK_SECONDS {
        return Err("it lasts over a week; shorten its duration".into());
    }
    let time = civil::Time::strptime("%H:%M", &window.start).map_err(|_| "write its start like 22:00")?;
    let today = Timestamp::from_second(now.cast_signed()).map_err(|_| "the clock is wrong")?;
    let today = today.to_zoned(zone.clone()).date();
    let dates = (-8..=8).filter_map(|days: i64| today.checked_add(days.days()).ok()).filter(|date| {
        let weekday = date.weekday().to_monday_zero_offset();
        window.days.is_empty() || window.days.iter().any(|day| *day as i8 == weekday)
    });
    // A start that the clocks skip is that much later, and one that they repeat is the first.
    let starts = dates.filter_map(|date| date.to_datetime(time).to_zoned(zone.clone()).ok());
    let starts = starts.filter_map(|start| UnixTime::try_from(start.timestamp().as_second()).ok());
    Ok(starts.map(|start| (start, start + length)).collect())
}

#[cfg(test)]
mod tests {
    use rackwright_api::machine::Day;

    use super::{Opening::*, *};

    fn at(time: &str) -> UnixTime {
        time.parse::<Timestamp>().unwrap().as_second().unsigned_abs()
    }

    fn window(days: &[Day], start: &str, duration: &str, zone: &str) -> [Window; 1] {
        [Window {
            days: days.into(),
            start: start.into(),
            duration: duration.into(),
            time_zone: Some(zone.into()),
        }]
    }

    #[test]
    fn a_window_keeps_local_time_and_runs_past_midnight() {
        let saturdays = window(&[Day::Sat], "22:00", "4h", "Europe/Berlin");
        for (now, expected) in [
            ("2026-01-03T20:59:59Z", OpensAt(at("2026-01-03T21:00Z"))),
            ("2026-01-03T21:00:00Z", OpenUntil(at("2026-01-04T01:00Z"))),
            ("2026-01-04T00:59:59Z", OpenUntil(at("2026-01-04T01:00Z"))),
            ("2026-01-04T01:00:00Z", OpensAt(at("2026-01-10T21:00Z"))),
            ("2026-07-04T20:00:00Z", OpenUntil(at("2026-07-05T00:00Z"))),
        ] {
            assert_eq!(Opening::of(&saturdays, at(now)), Ok(expected), "{now}");
        }
        assert_eq!(Opening::of(&[], 0), Ok(Never));
    }

    #[test]
    fn a_start_that_the_clocks_skip_still_comes() {
        let daily = window(&[], "2:30", "1h", "Europe/Berlin");
        assert_eq!(Opening::of(&daily, at("2026-03-29T00:00Z")), Ok(OpensAt(at("2026-03-29T01:30Z"))));
    }

    #[test]
    fn a_wrong_window_is_named_and_never_open() {
        for (wrong, named) in [
            (window(&[], "0:00", "24h", "Berlin"), "time zone Berlin"),
            (window(&[], "0:00", "8d", "UTC"), "a week"),
        ] {
            assert!(Opening::of(&wrong, at("2026-01-03T12:00Z")).unwrap_err().message.contains(named));
        }
    }

    #[test]
    fn a_window_may_last_a_week() {
        let opening = |duration| Opening::of(&window(&[], "0:00", duration, "UTC"), at("2026-01-03T12:00Z"));
        assert_eq!(opening("168h"), Ok(OpenUntil(at("2026-01-10T00:00Z"))));
        assert!(opening("168h1s").unwrap_err().message.contains("a week"));
    }
}
