//! The peer: bare clients that write copies of the fleet's own objects, with nothing else running.

use std::time::Instant;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::kubernetes::{EVENT, HOST, Kind, Kubernetes, MACHINE, NAMESPACE, OOB, SECRET};

const CLIENTS: usize = 32;
pub const WRITES_A_SERVER: usize = 10;
/// Each kind, with the number of updates that follow its creation.
const STEPS: [(Kind, usize); 5] = [(OOB, 2), (SECRET, 1), (HOST, 1), (MACHINE, 1), (EVENT, 0)];
const _: () =
    assert!(STEPS.len() + STEPS[0].1 + STEPS[1].1 + STEPS[2].1 + STEPS[3].1 + STEPS[4].1 == WRITES_A_SERVER);

/// Returns the seconds that it took.
pub fn run(kubernetes: &Kubernetes, servers: u32) -> Result<f64> {
    kubernetes.apply(NAMESPACE, "floor", json!({}))?;
    let model = |(kind, _): &(Kind, usize)| {
        let mut page = kubernetes.page(*kind, "limit=1")?;
        let mut object = page["items"][0].take();
        object["apiVersion"] = page["apiVersion"].take();
        object["kind"] = json!(page["kind"].as_str().and_then(|kind| kind.strip_suffix("List")));
        let metadata = object["metadata"].take();
        object["metadata"] = json!({"labels": metadata["labels"], "annotations": metadata["annotations"]});
        if let Some(about) = object.get_mut("involvedObject") {
            about["namespace"] = json!("floor");
        }
        Ok(object)
    };
    let models: Vec<Value> = STEPS.iter().map(model).collect::<Result<_>>()?;
    let began = Instant::now();
    let all = stream::iter(0..servers).map(Ok);
    kubernetes
        .runtime
        .block_on(all.try_for_each_concurrent(CLIENTS, |index| server(kubernetes, &models, index)))?;
    Ok(began.elapsed().as_secs_f64())
}

async fn server(kubernetes: &Kubernetes, models: &[Value], index: u32) -> Result<()> {
    let name = format!("server-{index}");
    for ((kind, updates), model) in STEPS.iter().zip(models) {
        let (path, mut object) = (kind.path("floor"), model.clone());
        object["metadata"]["name"] = json!(name);
        let status = object.as_object_mut().and_then(|fields| fields.remove("status"));
        let mut answer = kubernetes.send("POST", &path, Some(&object)).await?;
        for update in 0..*updates {
            let stored: Value = serde_json::from_str(&answer)?;
            object["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"].clone();
            // A write that changes nothing would not reach etcd.
            let part = if let Some(status) = &status {
                object["status"] = status.clone();
                object["status"]["conditions"][0]["message"] = json!(format!("update {update}"));
                "/status"
            } else {
                object["data"]["changed"] = json!("");
                ""
            };
            answer = kubernetes.send("PUT", &format!("{path}/{name}{part}"), Some(&object)).await?;
        }
    }
    Ok(())
}
