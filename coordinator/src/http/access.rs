//! Who a caller is, and what Kubernetes lets them do.

use std::{convert::Infallible, time::Instant};

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, header, request::Parts},
};
use k8s_openapi::api::{
    authentication::v1::{TokenReview, TokenReviewSpec, UserInfo},
    authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec},
};
use kube::{Api, Resource, api::PostParams};
use rackwright_certs::ClientCertificate;
use rackwright_protocol::text;

use super::{Refusal, web};
use crate::{cluster, context::Context};

/// A right in words, and as Kubernetes is asked for it.
pub type Need = (String, SubjectAccessReviewSpec);

/// What a caller shows. A certificate comes first, as it does in Kubernetes.
#[derive(Clone)]
pub enum Caller {
    /// TLS has verified it.
    Certificate(ClientCertificate),
    Token(String),
    /// The id of a login to the console.
    Session(String),
    Stranger,
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        if let Some(Some(certificate)) = parts.extensions.get::<Option<ClientCertificate>>() {
            return Ok(Self::Certificate(certificate.clone()));
        }
        let value = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        Ok(match value.and_then(|value| value.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") && !token.trim().is_empty() => {
                Self::Token(token.trim().into())
            }
            _ => web::session(&parts.headers).map_or(Self::Stranger, |id| Self::Session(id.into())),
        })
    }
}

/// A caller whom Kubernetes knows.
#[derive(Clone)]
pub struct User(UserInfo);

/// Without a namespace, in all of them; without a name, on every object.
pub fn may<K: Resource<DynamicType = ()>>(verb: &str, namespace: Option<&str>, name: Option<&str>) -> Need {
    let attributes = ResourceAttributes {
        verb: Some(verb.into()),
        group: Some(K::group(&()).into()),
        resource: Some(K::plural(&()).into()),
        namespace: namespace.map(Into::into),
        name: name.map(Into::into),
        ..Default::default()
    };
    let need = SubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() };
    (format!("{verb} {}", K::plural(&())), need)
}

pub fn on_subresource((right, mut need): Need, subresource: &str) -> Need {
    need.resource_attributes
        .iter_mut()
        .for_each(|attributes| attributes.subresource = Some(subresource.into()));
    (format!("{right}/{subresource}"), need)
}

/// Returns the caller's name.
pub async fn authorise(
    context: &Context,
    caller: &Caller,
    needs: impl IntoIterator<Item = Need>,
) -> Result<String, Refusal> {
    let user = identify(context, caller).await?;
    for need in needs {
        user.permit(context, need).await?;
    }
    Ok(user.name())
}

pub async fn identify(context: &Context, caller: &Caller) -> Result<User, Refusal> {
    authenticate(context, caller).await?.map(User).ok_or_else(|| {
        let remedy = "send a bearer token or a client certificate that the Kubernetes cluster accepts";
        Refusal(StatusCode::UNAUTHORIZED, remedy.into())
    })
}

impl User {
    /// Fit for a log.
    pub fn name(&self) -> String {
        text::clean(self.0.username.as_deref().unwrap_or_default(), 200)
    }

    /// Differs even for a new account of an old one's name.
    pub fn identity(&self) -> String {
        format!("{:?}", (&self.0.username, &self.0.uid))
    }

    pub async fn is_allowed(&self, context: &Context, (_, need): Need) -> Result<bool, Refusal> {
        let UserInfo { username: user, groups, extra, uid } = self.0.clone();
        let spec = SubjectAccessReviewSpec { user, groups, extra, uid, ..need };
        let review = ask(context, SubjectAccessReview { spec, ..Default::default() }).await?;
        Ok(review.status.is_some_and(|status| status.allowed))
    }

    pub async fn permit(&self, context: &Context, need: Need) -> Result<(), Refusal> {
        let refusal = format!("this needs the right to {}; ask for a role that has it", need.0);
        if self.is_allowed(context, need).await? {
            Ok(())
        } else {
            Err(Refusal(StatusCode::FORBIDDEN, refusal))
        }
    }
}

async fn authenticate(context: &Context, caller: &Caller) -> Result<Option<UserInfo>, Refusal> {
    let token = match caller {
        Caller::Certificate(ClientCertificate { user, groups }) => {
            let groups = groups.iter().cloned().chain(["system:authenticated".into()]).collect();
            return Ok(Some(UserInfo {
                username: Some(user.clone()),
                groups: Some(groups),
                ..Default::default()
            }));
        }
        Caller::Token(token) => Some(token.clone()),
        Caller::Session(id) => context.sessions.token(id, Instant::now()),
        Caller::Stranger => None,
    };
    if token.is_none() {
        return Ok(None);
    }
    let spec = TokenReviewSpec { token, audiences: None };
    let review = ask(context, TokenReview { spec, ..Default::default() }).await?;
    Ok(review.status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user))
}

async fn ask<K>(context: &Context, review: K) -> Result<K, Refusal>
where
    K: Resource<DynamicType = ()> + Clone + std::fmt::Debug + serde::Serialize + serde::de::DeserializeOwned,
{
    let failed = |why: String| Refusal(StatusCode::BAD_GATEWAY, format!("cannot ask Kubernetes: {why}"));
    let (api, parameters) = (Api::all(context.client.clone()), PostParams::default());
    let answer = tokio::time::timeout(super::edit::KUBERNETES, api.create(&parameters, &review)).await;
    answer
        .map_err(|_| failed("it does not answer".into()))?
        .map_err(|error| failed(cluster::describe(&error)))
}
