//! Limits on calls in flight. A method reads its request before it knows which right to ask for, so
//! anybody with a login can make the coordinator hold one.

use std::{sync::Arc, time::Duration};

use axum::body::Body;
use futures::{StreamExt, stream};
use rackwright_protocol::quota::{self, Quota};
use tokio::time::{Instant, timeout_at};
use tonic::Status;

const MAX_CALLS: usize = 128;
/// So that one caller cannot shut out the others.
const MAX_CALLS_EACH: usize = 32;
/// For the whole body of a request that is no upload.
pub const SLOW: Duration = Duration::from_secs(30);

/// How many each caller has in flight.
#[derive(Clone)]
pub struct Calls(Quota<String>);

impl Default for Calls {
    fn default() -> Self {
        Self::limited(MAX_CALLS, MAX_CALLS_EACH)
    }
}

type Place = quota::Place<String>;

impl Calls {
    pub fn limited(all: usize, each: usize) -> Self {
        Self(Quota::new(all, each))
    }

    pub fn admit(&self, caller: String) -> Result<Arc<Place>, Status> {
        self.0.take(caller).map(Arc::new).map_err(|own| {
            Status::resource_exhausted(format!(
                "too many calls are in flight, {own} of them yours; try again when one has ended"
            ))
        })
    }
}

/// The same bytes. Reflection goes on reading them after its method has returned.
pub fn holding(place: Arc<Place>, body: Body) -> Body {
    Body::from_stream(body.into_data_stream().inspect(move |_| {
        let _held = &place;
    }))
}

/// The same bytes, or an error if they have not all come in time.
pub fn within(limit: Duration, body: Body) -> Body {
    let deadline = Instant::now() + limit;
    let chunks = stream::try_unfold(body.into_data_stream(), move |mut chunks| async move {
        let chunk = timeout_at(deadline, chunks.next()).await.map_err(|_| late())?;
        let chunk = chunk.transpose().map_err(|error| Status::from_error(error.into_inner()))?;
        Ok::<_, Status>(chunk.map(|chunk| (chunk, chunks)))
    });
    Body::from_stream(chunks)
}

pub fn late() -> Status {
    Status::deadline_exceeded("the request's body did not arrive")
}

#[cfg(test)]
mod tests {
    use axum::body::to_bytes;
    use tonic::Code;

    use super::*;

    #[test]
    fn calls_are_limited_for_each_caller_and_for_all_while_their_bodies_last() {
        let calls = Calls::default();
        let fill = |caller: usize| -> Vec<Body> {
            let places = (0..1000).map_while(|_| calls.admit(caller.to_string()).ok());
            places.map(|place| holding(place, Body::empty())).collect()
        };
        let mut held: Vec<_> = (0..5).map(fill).collect();
        assert_eq!(held.iter().map(Vec::len).collect::<Vec<_>>(), [32, 32, 32, 32, 0]);
        held[0].truncate(30);
        assert_eq!([1, 0, 4].map(|caller| fill(caller).len()), [0, 2, 2]);
    }

    #[tokio::test]
    async fn a_body_that_never_ends_is_given_up() {
        assert_eq!(to_bytes(within(SLOW, "whole".into()), 99).await.unwrap(), "whole");
        let endless = Body::from_stream(stream::iter([Ok::<_, Status>("half")]).chain(stream::pending()));
        let place = Calls::default().admit(String::new()).unwrap();
        let error = to_bytes(holding(place, within(Duration::ZERO, endless)), 99).await.unwrap_err();
        assert_eq!(Status::from_error(error.into()).code(), Code::DeadlineExceeded);
    }
}
