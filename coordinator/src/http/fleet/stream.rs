//! The live event stream.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Extension,
    extract::{Query, State},
    http::StatusCode,
    response::{
        IntoResponse, Sse,
        sse::{Event, KeepAlive},
    },
};
use rackwright_api::http::{self, Change, Collection};
use serde::Deserialize;
use tokio::{
    sync::mpsc,
    task::spawn_blocking,
    time::{sleep, timeout},
};
use utoipa::IntoParams;

use super::{
    Fleet,
    feeds::{self, Snapshot, TICK},
    lists,
};
use crate::{
    http::{
        Refusal,
        access::{Caller, User, identify},
    },
    overview::Sight,
};

pub const MAX_STREAMS: usize = 64;
pub const MAX_STREAMS_EACH: usize = 16;
/// How long a right or a token that has been taken away still serves an open stream.
const RECHECK: Duration = Duration::from_secs(30);
/// A reader that takes nothing for this long is cut off.
const STALL: Duration = Duration::from_secs(30);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    /// By default all, which needs the right in all.
    namespace: Option<String>,
    /// With commas between them. By default all. Those that the caller may not list are left out.
    #[param(example = "racks,servers")]
    collections: Option<String>,
}

/// Evaluates `$then` with `$item` as the collection's type.
macro_rules! with_item {
    ($collection:expr, $item:ident => $then:expr) => {
        with_item!($collection, $item => $then; Racks Rack, Servers Server, Hosts Host, Pools Pool,
            Clusters Cluster, Jobs Job, Rollouts Rollout, Firmware Firmware)
    };
    ($collection:expr, $item:ident => $then:expr; $($variant:ident $kind:ident),*) => {
        match $collection {
            $(Collection::$variant => {
                type $item = http::$kind;
                $then
            })*
        }
    };
}

struct Listener {
    fleet: Fleet,
    caller: Caller,
    scope: Option<String>,
    wanted: Vec<Collection>,
}

/// Follow the fleet
///
/// The data of each server-sent event is JSON with a `type`. First comes a `put` with `collection` and `item` for
/// all that exists, then `synced` with the `collections` that are sent. From then on, at most once a second, come
/// a `put` for each item that has changed, and a `delete` with `collection`, `namespace` and `name` for each that is gone.
#[utoipa::path(get, path = "/api/v1/events", tag = "lists", params(Wanted),
    responses((status = 200, description = "Events without end", content_type = "text/event-stream", body = String)))]
pub async fn events(
    State(fleet): State<Fleet>,
    Extension(user): Extension<User>,
    Extension(caller): Extension<Caller>,
    Query(wanted): Query<Wanted>,
) -> Result<impl IntoResponse, Refusal> {
    let place = fleet.streams.admit(user.identity())?;
    let listener = Listener {
        fleet,
        caller,
        scope: wanted.namespace.filter(|it| !it.is_empty()),
        wanted: parse(wanted.collections.as_deref().unwrap_or_default())?,
    };
    let granted = listener.rights(&user).await?;
    let (sender, mut receiver) = mpsc::channel(64);
    tokio::spawn(async move {
        let _held = place;
        tokio::select! {
            _ = listener.tell(&granted, &sender) => {}
            () = listener.until_changed(&granted) => {}
            () = sender.closed() => {}
        }
    });
    let events = futures::stream::poll_fn(move |task| {
        receiver.poll_recv(task).map(|data| data.map(|data| Ok::<_, Infallible>(Event::default().data(data))))
    });
    // The header keeps nginx from holding events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())))
}

fn parse(list: &str) -> Result<Vec<Collection>, Refusal> {
    let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
    let named = names.map(|name| serde_json::from_value(name.into())).collect::<Result<Vec<Collection>, _>>();
    let named = named.map_err(|error| {
        let why = rackwright_protocol::text::clean(&error.to_string(), 300);
        Refusal(StatusCode::BAD_REQUEST, format!("collections: {why}"))
    })?;
    Ok(Collection::ALL.into_iter().filter(|it| named.is_empty() || named.contains(it)).collect())
}

impl Listener {
    /// The collections that are turned on and that the user may list. With none, why not.
    async fn rights(&self, user: &User) -> Result<Vec<(Collection, Sight)>, Refusal> {
        let (context, scope) = (&self.fleet.context, self.scope.as_deref());
        let (mut granted, mut refusal) = (Vec::new(), None);
        for collection in &self.wanted {
            let sight = with_item!(collection, I => lists::permit::<I>(context, user, scope, None).await);
            let is_on = with_item!(collection, I => lists::cache::<I>(&context.world()).map(drop));
            match (sight, is_on) {
                (Ok(sight), Ok(())) => granted.push((*collection, sight)),
                (Err(why @ Refusal(StatusCode::FORBIDDEN, _)), _) | (Ok(_), Err(why)) => refusal = Some(why),
                (Err(why), _) => return Err(why),
            }
        }
        refusal.filter(|_| granted.is_empty()).map_or(Ok(granted), Err)
    }

    /// The client then reconnects, and gets what it may see now.
    async fn until_changed(&self, granted: &[(Collection, Sight)]) {
        loop {
            sleep(RECHECK).await;
            let Ok(user) = identify(&self.fleet.context, &self.caller).await else { return };
            if !self.rights(&user).await.is_ok_and(|now| now == granted) {
                return;
            }
        }
    }

    async fn tell(
        &self,
        granted: &[(Collection, Sight)],
        sender: &mpsc::Sender<String>,
    ) -> Option<Infallible> {
        let send = async |data| timeout(STALL, sender.send(data)).await.ok()?.ok();
        let mut told: Vec<Arc<Snapshot>> = granted.iter().map(|_| Arc::default()).collect();
        let mut synced = Some(Change::<()>::Synced { collections: granted.iter().map(|it| it.0).collect() });
        loop {
            if let Caller::Session(id) = &self.caller {
                self.fleet.context.sessions.token(id, Instant::now())?;
            }
            for (&(collection, sight), old) in granted.iter().zip(&mut told) {
                let Fleet { feeds, context, .. } = self.fleet.clone();
                let look = move || with_item!(collection, I => feeds.latest::<I>(&context, sight));
                let new = spawn_blocking(look).await.ok()??;
                if !Arc::ptr_eq(old, &new) {
                    for change in feeds::changes(collection, (old, &new), self.scope.as_deref()) {
                        send(change).await?;
                    }
                    *old = new;
                }
            }
            if let Some(synced) = synced.take() {
                send(feeds::encode(&synced)).await?;
            }
            sleep(TICK).await;
        }
    }
}
