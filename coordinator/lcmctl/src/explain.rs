//! `lcmctl explain`.

use anyhow::{Result, bail, ensure};
use k8s_openapi::jiff::Timestamp;
use rackwright_api::http::{Explanation, Host, List, Rack, Server, Standing, Wait};
use rackwright_protocol::{Mac, text};

use crate::{
    api::{self, Api},
    output::Format,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Its name, serial number, MAC or address, or the name of its host or of what has claimed that
    #[arg(value_name = "SERVER")]
    wanted: String,
    /// By default all are searched
    #[arg(short, long)]
    namespace: Option<String>,
    /// How many lines of the timeline to show
    #[arg(long, value_name = "COUNT", default_value_t = 40)]
    tail: usize,
    /// Exit with 4 if it is silent, failing or waiting
    #[arg(long)]
    exit_code: bool,
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
    #[command(flatten)]
    api: api::Arguments,
}

#[derive(Debug, thiserror::Error)]
#[error("the server is stuck")]
pub struct Stuck;

pub async fn run(Arguments { wanted, namespace, tail, exit_code, output, api }: Arguments) -> Result<()> {
    let api = Api::connect(api).await?;
    let (route, namespace, name) = resolve(&api, &wanted, namespace.as_deref().unwrap_or_default()).await?;
    let explanation: Explanation = api.fetch(&[route, &namespace, &name, "explanation"], &[]).await?;
    output.print(&explanation, || for_people(&explanation, tail, Timestamp::now()))?;
    ensure!(!exit_code || explanation.server.standing >= Standing::Working, Stuck);
    Ok(())
}

/// A collection, a namespace and a name.
async fn resolve(api: &Api, wanted: &str, namespace: &str) -> Result<(&'static str, String, String)> {
    let query = [("is", wanted), ("namespace", namespace)];
    let servers: List<Server> = api.list("servers", &query).await?;
    let mut found: Vec<_> = servers.items.into_iter().map(|it| ("servers", it.namespace, it.name)).collect();
    if found.iter().all(|it| it.2 != wanted) {
        // A second host for one server is explained by its own name.
        let hosts: List<Host> = api.list("hosts", &query).await?;
        let is_meant = |host: &Host| found.is_empty() || host.name == wanted;
        let hosts: Vec<_> = hosts.items.into_iter().filter(is_meant).collect();
        found.extend(hosts.into_iter().map(|it| ("hosts", it.namespace, it.name)));
    }
    if found.iter().any(|it| it.2 == wanted) {
        found.retain(|it| it.2 == wanted);
    }
    match &found[..] {
        [one] => Ok(one.clone()),
        [] => {
            let racks: List<Rack> = api.list("racks", &query).await.unwrap_or_default();
            bail!("{}", text::clean(&unknown(wanted, &racks.items), 1500))
        }
        several => {
            let names: Vec<_> = several.iter().take(5).map(|it| format!("-n {} {}", it.1, it.2)).collect();
            bail!(
                "that fits {} servers; give one of: {}",
                several.len(),
                text::clean(&names.join(", "), 1500)
            )
        }
    }
}

/// What an agent has seen and passed over is the likeliest thing to be missed.
fn unknown(wanted: &str, racks: &[Rack]) -> String {
    let usual = wanted.trim().parse::<Mac>().map_or(wanted.trim().into(), |mac| mac.to_string());
    let mut ignored = racks.iter().flat_map(|rack| rack.ignored.iter().map(move |it| (rack, it)));
    match ignored.find(|(_, it)| [&it.address, &it.mac].into_iter().flatten().any(|it| *it == usual)) {
        Some((rack, it)) => format!("that is no server: the agent of {} sees it and ignores it: {}", rack.name, it.message),
        None => "no server or host has that name, serial number, MAC or address; see `lcmctl servers`. If it is new, \
                 check that a Rack's spec.oob.cidrs holds its BMC, and run `lcmctl doctor`"
            .into(),
    }
}

fn ago(since: &str, now: Timestamp) -> Option<String> {
    Some(match (now.as_second() - since.parse::<Timestamp>().ok()?.as_second()).max(0) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    })
}

fn for_people(
    Explanation { server, waits, timeline, gaps }: &Explanation,
    tail: usize,
    now: Timestamp,
) -> String {
    let join = |parts: &[(&str, &Option<String>)]| {
        let known = parts.iter().filter_map(|(label, value)| Some(format!("{label}{}", value.as_ref()?)));
        known.collect::<Vec<_>>().join(", ")
    };
    let name = Some(&server.name).filter(|name| !name.is_empty()).or(server.host.as_ref()).cloned();
    let mut lines =
        vec![format!("{}/{} is {}", server.namespace, name.unwrap_or_default(), server.standing.name())];
    let facts = [
        join(&[
            ("", &server.manufacturer),
            ("", &server.model),
            ("serial ", &server.serial),
            ("rack ", &server.rack),
        ]),
        join(&[("BMC ", &server.bmc_address), ("MAC ", &server.bmc_mac), ("power ", &server.power)]),
        join(&[
            ("host ", &server.host),
            ("", &server.state),
            ("address ", &server.address),
            ("claimed by ", &server.claim),
        ]),
    ];
    lines.extend(facts.iter().filter(|line| !line.is_empty()).map(|line| format!("  {line}")));
    if waits.is_empty() {
        lines.extend([String::new(), "It waits for nothing.".into()]);
    }
    for Wait { object, reason, message, since, .. } in waits {
        let since =
            since.as_ref().and_then(|since| Some(format!(", since {since} ({} ago)", ago(since, now)?)));
        lines.extend([String::new(), format!("{reason} on {object}{}", since.unwrap_or_default())]);
        lines.push(format!("  {message}"));
    }
    let hidden = timeline.len().saturating_sub(tail);
    lines.push(String::new());
    lines.push(if hidden > 0 { format!("Timeline (--tail shows {hidden} more)") } else { "Timeline".into() });
    lines.extend(timeline[hidden..].iter().map(|moment| {
        let times = if moment.count > 1 { format!(" ({} times)", moment.count) } else { String::new() };
        format!(
            "{} {}  {:9}  {}{times}",
            if moment.warning { '!' } else { ' ' },
            moment.time,
            moment.source,
            moment.text
        )
    }));
    lines.extend(gaps.iter().map(|gap| format!("  ({gap})")));
    let indent = |line: &str| " ".repeat(line.len() - line.trim_start_matches(' ').len());
    lines.iter().map(|line| format!("{}{}\n", indent(line), text::clean(line, 2000).trim())).collect()
}

#[cfg(test)]
mod tests {
    use rackwright_api::http::{Ignored, Moment};

    use super::*;

    #[test]
    fn it_says_what_and_since_when_and_foreign_text_stays_text() {
        let hostile = "a\x1b[2J\nb";
        let moment = |text: &str| Moment {
            time: "T".into(),
            source: "dhcp".into(),
            text: text.into(),
            count: 2,
            warning: false,
        };
        let explanation = Explanation {
            server: Server {
                namespace: "n".into(),
                name: "s".into(),
                serial: Some(hostile.into()),
                ..Server::default()
            },
            waits: vec![Wait {
                object: "oob/s".into(),
                reason: "Why".into(),
                message: hostile.into(),
                since: Some("2026-01-01T00:00:00Z".into()),
                ..Wait::default()
            }],
            timeline: vec![moment("old"), moment(hostile)],
            gaps: Vec::new(),
        };
        assert_eq!(
            for_people(&explanation, 1, "2026-01-01T03:10:00Z".parse().unwrap()),
            "n/s is waiting\n  serial a [2J b\n\nWhy on oob/s, since 2026-01-01T00:00:00Z (3 h ago)\n  a [2J b\n\n\
             Timeline (--tail shows 1 more)\n  T  dhcp       a [2J b (2 times)\n"
        );
    }

    #[test]
    fn an_endpoint_that_an_agent_ignores_is_explained_too() {
        let ignored = vec![Ignored {
            address: None,
            mac: Some("02:00:00:00:00:0a".into()),
            message: "no filter".into(),
        }];
        let racks = [Rack { name: "r".into(), ignored, ..Rack::default() }];
        assert!(unknown("0200.0000.000A", &racks).ends_with("r sees it and ignores it: no filter"));
        assert!(unknown("0200.0000.000B", &racks).starts_with("no server"));
    }
}
