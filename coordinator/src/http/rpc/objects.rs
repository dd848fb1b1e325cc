//! Finding objects on a caller's behalf.

use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use rackwright_api::{rpc::meta, selector};
use rackwright_protocol::text;
use tonic::{Code, Status};

use super::Services;
use crate::{
    http::{
        access::{User, may},
        edit::{job_id, namespace, usable},
    },
    world::{Cache, Kind, World, key_of},
};

/// Which objects a List request means.
#[derive(Default)]
pub struct Filter {
    pub namespace: String,
    pub label_selector: Option<meta::LabelSelector>,
    pub selector: String,
    pub names: Vec<String>,
}

impl Services {
    pub async fn list<K: Kind, T>(
        &self,
        user: &User,
        filter: Filter,
        cache: impl Fn(&World) -> &Cache<K>,
        convert: impl Fn(&K) -> T,
    ) -> Result<Vec<T>, Status> {
        let namespace = namespace(&filter.namespace)?;
        self.permit(user, may::<K>("list", Some(&namespace), None)).await?;
        let mut selector = Selector::default();
        let given = filter.label_selector.unwrap_or_default().into();
        for part in [selector::check(&given).map(|()| given), selector::parse(&filter.selector)] {
            let part = part.and_then(|part| Selector::try_from(part).map_err(|error| error.to_string()));
            selector.extend(part.map_err(|why| Status::invalid_argument(text::clean(&why, 500)))?);
        }
        let names: std::collections::BTreeSet<_> = filter.names.into_iter().collect();
        let world = self.context.world();
        let chosen = usable(cache(&world))?.all().filter(|object| {
            object.meta().namespace.as_ref() == Some(&namespace)
                && (names.is_empty() || names.contains(&object.name_any()))
                && selector.matches(object.labels())
        });
        Ok(chosen.map(convert).collect())
    }

    /// The object whose job has this id. Without the right to get it there is none, since anybody can
    /// compute an id.
    pub async fn job<K: Kind>(
        &self,
        user: &User,
        id: &str,
        cache: impl Fn(&World) -> &Cache<K>,
        is_busy: impl Fn(&K) -> bool,
    ) -> Result<K, Status> {
        let none = || {
            let kind = K::kind(&());
            Status::not_found(format!("no {kind} that you may get has an unfinished job with this id"))
        };
        let has_it = |object: &&K| {
            is_busy(object) && {
                let (namespace, name) = key_of(*object);
                job_id(&namespace, &name).eq_ignore_ascii_case(id)
            }
        };
        let object = usable(cache(&self.context.world()))?.all().find(has_it).cloned().ok_or_else(none)?;
        let (namespace, name) = key_of(&object);
        match self.permit(user, may::<K>("get", Some(&namespace), Some(&name))).await {
            Err(status) if status.code() == Code::PermissionDenied => Err(none()),
            other => other.map(|()| object),
        }
    }
}
