//! One flat JSON object a line. tracing-subscriber's own format nests the fields of spans, so that `rack`
//! would be at another path from line to line.

use std::{fmt, io::Write};

use serde_json::{Map, Value};
use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
    span::{Attributes, Id, Record},
};
use tracing_subscriber::{Layer, fmt::MakeWriter, layer::Context, registry::LookupSpan};

pub struct Lines<W>(pub W);

#[derive(Default)]
struct Fields(Map<String, Value>);

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.0.insert(field.name().into(), format!("{value:?}").into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }
}

impl<S, W> Layer<S> for Lines<W>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    W: for<'a> MakeWriter<'a> + 'static,
{
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        context.span(id).expect("it has just been made").extensions_mut().insert(fields);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if let Some(span) = context.span(id)
            && let Some(fields) = span.extensions_mut().get_mut::<Fields>()
        {
            values.record(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let mut line =
            Fields(crate::RACK.get().map(|rack| ("rack".into(), rack.as_str().into())).into_iter().collect());
        // The innermost value of a field wins.
        for span in context.event_scope(event).into_iter().flat_map(|scope| scope.from_root()) {
            line.0.extend(span.extensions().get::<Fields>().into_iter().flat_map(|fields| fields.0.clone()));
        }
        event.record(&mut line);
        let about = event.metadata();
        let fixed = [
            ("time", format!("{:.6}", jiff::Timestamp::now())),
            ("level", about.level().as_str().to_ascii_lowercase()),
            ("target", about.target().into()),
        ];
        line.0.extend(fixed.map(|(name, value)| (name.into(), value.into())));
        // One write, so that threads do not mix their lines. A log that cannot be written stops nothing.
        let _ =
            self.0.make_writer().write_all((escape(&Value::Object(line.0).to_string()) + "\n").as_bytes());
    }
}

/// serde_json leaves in the control characters beyond ASCII's, which some terminals obey.
fn escape(json: &str) -> String {
    json.chars().fold(String::with_capacity(json.len() + 1), |mut out, c| {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            out += &format!("\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
        out
    })
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use serde_json::json;
    use tracing_subscriber::{EnvFilter, layer::SubscriberExt};

    use super::*;

    struct Shared(Arc<Mutex<Vec<u8>>>);

    impl Write for Shared {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_line_is_flat_and_has_the_fields_of_its_spans_and_foreign_text_stays_in_it() {
        let (written, foreign) = (Arc::new(Mutex::new(Vec::new())), "a\"}\n{\x1b[2J\u{9b}\u{202e}");
        let sink = written.clone();
        let subscriber = tracing_subscriber::registry()
            .with(EnvFilter::new("warn"))
            .with(Lines(move || Shared(sink.clone())));
        tracing::subscriber::with_default(subscriber, || {
            let outer =
                tracing::error_span!("rack", rack = "r", server = "outer", operation = tracing::field::Empty)
                    .entered();
            outer.record("operation", "7");
            let _inner = tracing::error_span!("server", server = "inner").entered();
            tracing::info!("below the level");
            tracing::warn!(count = 2, unknown = None::<&str>, "{foreign}");
        });
        let text = String::from_utf8(written.lock().unwrap().clone()).unwrap();
        assert!(text.strip_suffix('\n').unwrap().chars().all(|c| c.is_ascii_graphic()), "{text}");
        let mut line: Map<String, Value> = serde_json::from_str(&text).unwrap();
        line.remove("time").unwrap().as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
        let expected = json!({
            "level": "warn", "target": module_path!(), "message": foreign,
            "rack": "r", "server": "inner", "operation": "7", "count": 2,
        });
        assert_eq!(Value::Object(line), expected);
    }
}
