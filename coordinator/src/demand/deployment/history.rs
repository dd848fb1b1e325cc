//! A deployment's templates, each in a Secret of its own, since they may hold passwords.

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{Resource, ResourceExt, api::ObjectMeta};
use rackwright_api::{Metal3HostDeployment, demand::Metal3HostTemplate, keys};
use rackwright_protocol::{report::Problem, text};
use serde_json::json;

use super::{Members, annotate};
use crate::{
    demand::digest,
    meta::Meta,
    world::{Tag, World, key_of},
    write::{Notice, Verb, Write},
};

const TYPE: &str = "rackwright.dev/revision";
/// Annotation: the UID of the deployment that was last made its owner.
const ADOPTED: &str = "rackwright.dev/adopted-by";
const TEMPLATE: &str = "template";
const NUMBER: &str = "revision";
const CAUSE: &str = "changeCause";

pub struct Revision<'a> {
    secret: &'a Secret,
    pub hash: String,
    pub number: i64,
    pub template: Metal3HostTemplate,
    pub cause: Option<String>,
}

/// Oldest first.
pub struct History<'a>(pub Vec<Revision<'a>>);

/// The name of the deployment whose revision this is.
pub fn keeper(secret: &Secret) -> Option<&String> {
    secret.labels().get(keys::DEPLOYMENT).filter(|_| secret.type_.as_deref() == Some(TYPE))
}

/// Of all that takes new hosts to change. Hosts are replaced when it differs, so no release may alter it.
pub fn hash(template: &Metal3HostTemplate) -> String {
    let mut spec = template.spec.clone();
    (spec.automated_cleaning_mode, spec.clean_data_disks, spec.image.cloud_init) = (None, None, None);
    (spec.provider_id, spec.consumer_ref) = (None, None);
    digest(&(spec, template.metadata.clone().unwrap_or_default().annotations))
}

impl<'a> Revision<'a> {
    fn of(secret: &'a Secret) -> Option<Self> {
        let text = |key| str::from_utf8(&secret.data.as_ref()?.get(key)?.0).ok();
        let template = serde_json::from_str(text(TEMPLATE)?).ok()?;
        let (number, cause) = (text(NUMBER)?.parse().ok()?, text(CAUSE).map(String::from));
        Some(Self { secret, hash: hash(&template), number, template, cause })
    }
}

impl<'a> History<'a> {
    pub fn of(world: &'a World, deployment: &Metal3HostDeployment) -> Self {
        let secrets = world.secrets.tagged(&Tag::Deployment(key_of(deployment)));
        let mut all: Vec<_> = secrets.filter_map(Revision::of).collect();
        all.sort_by_key(|revision| revision.number);
        Self(all)
    }

    pub fn latest(&self) -> Option<&Revision<'a>> {
        self.0.last()
    }

    pub fn removals(&self) -> Vec<Write> {
        self.0.iter().filter_map(remove).collect()
    }

    /// Makes the spec's template the latest revision, unless it is paused, and drops those that are too many.
    pub fn upkeep(
        &self,
        world: &World,
        deployment: &Metal3HostDeployment,
        members: &Members,
        is_paused: bool,
    ) -> Result<Vec<Write>, Problem> {
        // Only once, since the garbage collector notes `--cascade=orphan` by taking the owner away.
        let owners: Vec<_> = deployment.owner_ref(&()).into_iter().collect();
        let patch =
            json!({"metadata": {"ownerReferences": owners, "annotations": {ADOPTED: deployment.uid()}}});
        let foreign = self
            .0
            .iter()
            .filter(|it| it.secret.annotations().get(ADOPTED) != deployment.metadata.uid.as_ref());
        let adoptions: Vec<Write> =
            foreign.map(|it| Write::new(Verb::Patch(patch.clone()), it.secret.clone())).collect();
        if !adoptions.is_empty() {
            return Ok(adoptions);
        }
        if !is_paused && let Some(write) = self.record(world, deployment)? {
            return Ok(vec![write]);
        }
        let limit = deployment.spec.revision_history_limit.map_or(1, |limit| limit.try_into().unwrap_or(0));
        let unused = self.0.iter().rev().skip(1).filter(|revision| members.count(&revision.hash) == 0);
        Ok(unused.skip(limit).filter_map(remove).collect())
    }

    fn record(&self, world: &World, deployment: &Metal3HostDeployment) -> Result<Option<Write>, Problem> {
        let (template, (namespace, owner)) = (&deployment.spec.template, key_of(deployment));
        let (hash, latest) = (hash(template), self.latest());
        let cause = deployment.annotations().get(keys::CHANGE_CAUSE).map(|cause| text::clean(cause, 256));
        let number = match latest {
            Some(latest)
                if latest.hash == hash && (&latest.template, &latest.cause) == (template, &cause) =>
            {
                return Ok(None);
            }
            Some(latest) if latest.hash == hash => latest.number,
            _ => latest.map_or(1, |latest| latest.number.saturating_add(1)),
        };
        let entries = [
            (TEMPLATE, Some(json!(template).to_string())),
            (NUMBER, Some(number.to_string())),
            (CAUSE, cause),
        ];
        let data = entries
            .into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), ByteString(value?.into_bytes()))));
        let (name, data) = (format!("{owner}-revision-{hash}"), Some(data.collect()));
        match world.secrets.get(&namespace, &name) {
            Some(found) if keeper(found) == Some(&owner) => {
                Ok(Some(Write::new(Verb::Replace, Secret { data, ..found.clone() })))
            }
            Some(_) => Err(Problem::new(
                "NameTaken",
                format!("the Secret {name} is not this deployment's; delete it"),
            )),
            None => {
                let metadata = ObjectMeta {
                    name: Some(name),
                    namespace: Some(namespace),
                    labels: Some([(keys::DEPLOYMENT.into(), owner)].into()),
                    annotations: Some([(ADOPTED.into(), deployment.uid().unwrap_or_default())].into()),
                    owner_references: Some(deployment.owner_ref(&()).into_iter().collect()),
                    ..ObjectMeta::default()
                };
                Ok(Some(Write::new(
                    Verb::Create,
                    Secret { metadata, data, type_: Some(TYPE.into()), ..Secret::default() },
                )))
            }
        }
    }

    /// Heeds a request to go back to an earlier template.
    pub fn undo(&self, deployment: &Metal3HostDeployment) -> Option<Write> {
        let asked = deployment.annotations().get(keys::UNDO)?;
        let Some(revision) = self.0.iter().find(|revision| asked.trim().parse() == Ok(revision.number))
        else {
            let message = format!("there is no revision {}; see status.revisions", text::clean(asked, 20));
            let notice = Notice::warning(Problem::new("UndoRefused", message));
            return Some(annotate(deployment, json!({keys::UNDO: null})).telling(Some(notice)));
        };
        let mut changed = deployment.clone();
        changed.spec.template = revision.template.clone();
        // The hosts that an undo removes are to be cleaned as their owner wants now.
        let (spec, now) = (&mut changed.spec.template.spec, &deployment.spec.template.spec);
        (spec.automated_cleaning_mode, spec.clean_data_disks) =
            (now.automated_cleaning_mode, now.clean_data_disks);
        let annotations = changed.annotations_mut();
        annotations.retain(|key, _| key != keys::UNDO && key != keys::CHANGE_CAUSE);
        annotations.extend(revision.cause.clone().map(|cause| (keys::CHANGE_CAUSE.into(), cause)));
        let what =
            Problem::new("Undone", format!("went back to the template of revision {}", revision.number));
        Some(Write::new(Verb::Replace, changed).telling(Some(Notice::normal(what))))
    }
}

fn remove(revision: &Revision) -> Option<Write> {
    (!revision.secret.is_deleted()).then(|| Write::new(Verb::Delete, revision.secret.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Were it to change, an upgrade would wipe every host of every deployment.
    #[test]
    fn a_templates_hash_is_the_same_in_every_release() {
        let mut template = json!({"metadata": {"annotations": {"a": "b"}}, "spec": {
            "image": {"url": "http://a/b", "checksum": "c", "checksumType": "md5", "format": "raw"},
            "bootScript": "true", "dataTemplate": {"name": "t"}, "rootDeviceHints": {"wwn": "1"},
            "user": {"name": "u", "passwd": "p", "ssh_authorized_keys": ["k"], "groups": ["g"]},
            "hostSelector": {"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "c", "operator": "!"}]},
        }});
        let of = |template: &serde_json::Value| hash(&serde_json::from_value(template.clone()).unwrap());
        assert_eq!(of(&template), "1f46f188da");
        template["metadata"]["labels"] = json!({"c": "d"});
        template["spec"]["automatedCleaningMode"] = json!("full");
        template["spec"]["image"]["cloudInit"] = json!(false);
        assert_eq!(of(&template), "1f46f188da");
        template["metadata"]["annotations"]["a"] = json!("c");
        assert_ne!(of(&template), "1f46f188da");
    }
}
