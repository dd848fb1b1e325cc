//! The objects, as the operator has just listed them.

use anyhow::Result;
use rackwright_e2e::{condition, reason};
use rackwright_sim::Truth;
use serde_json::Value;

use crate::kubernetes::{self, CLUSTER, DEMAND, DEPLOYMENT, HOST, Kubernetes, MACHINE, OOB, RACK, ROLLOUT};

const AT_REST: [&str; 6] =
    ["Ready", "Available", "Provisioned", "NotApproved", "CalledHome", "AwaitingCluster"];

pub struct View {
    pub racks: Vec<Value>,
    pub oobs: Vec<Value>,
    pub hosts: Vec<Value>,
    pub machines: Vec<Value>,
    pub demands: Vec<Value>,
    pub deployments: Vec<Value>,
    pub rollouts: Vec<Value>,
    pub clusters: Vec<Value>,
}

pub fn is_deleted(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn named<'a>(objects: &'a [Value], name: &str) -> Option<&'a Value> {
    objects.iter().find(|object| kubernetes::name(object) == name)
}

/// Of its Ready condition.
pub fn message(object: &Value) -> &str {
    condition(object, "Ready")["message"].as_str().unwrap_or_default()
}

impl View {
    pub fn read(kubernetes: &Kubernetes) -> Result<Self> {
        Ok(Self {
            racks: kubernetes.list(RACK)?,
            oobs: kubernetes.list(OOB)?,
            hosts: kubernetes.list(HOST)?,
            machines: kubernetes.list(MACHINE)?,
            demands: kubernetes.list(DEMAND)?,
            deployments: kubernetes.list(DEPLOYMENT)?,
            rollouts: kubernetes.list(ROLLOUT)?,
            clusters: kubernetes.list(CLUSTER)?,
        })
    }

    pub fn oob(&self, truth: &Truth) -> Option<&Value> {
        self.oobs.iter().find(|oob| oob["status"]["uuid"] == truth.uuid.to_string())
    }

    pub fn host(&self, truth: &Truth) -> Option<&Value> {
        let oob = kubernetes::name(self.oob(truth)?);
        self.hosts.iter().find(|host| host["status"]["oob"] == oob)
    }

    pub fn machine(&self, truth: &Truth) -> Option<&Value> {
        named(&self.machines, kubernetes::name(self.oob(truth)?))
    }

    /// What each object that is not at rest says of itself.
    pub fn complaints(&self) -> Vec<String> {
        let Self { racks, oobs, hosts, demands, deployments, clusters, .. } = self;
        let all = [racks, oobs, hosts, demands, deployments, clusters].into_iter().flatten();
        let troubled = all.filter(|it| !AT_REST.contains(&reason(it)));
        let line = |it: &Value, said: &Value| {
            format!("{} {}: {} {}", it["kind"], kubernetes::name(it), said["reason"], said["message"])
        };
        let installs = self.machines.iter().filter(|it| condition(it, "Installing")["status"] == "True");
        (troubled.map(|it| line(it, condition(it, "Ready"))))
            .chain(self.rollouts.iter().map(|it| line(it, condition(it, "Progressing"))))
            .chain(installs.map(|it| line(it, condition(it, "Installing"))))
            .collect()
    }
}
