//! Finds or makes the CA, and publishes its certificate.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Namespace, Secret},
};
use kube::{
    Api, Client,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
};
use rackwright_api::keys::{AUTHORITY, AUTHORITY_CERTIFICATE, AUTHORITY_SERVER, PRODUCT};
use rackwright_certs::Authority;
use rackwright_protocol::{now, text};

use super::is_conflict;
use crate::options::Options;

pub async fn authority(client: &Client, options: &Options) -> Result<Authority> {
    let namespace = &options.system_namespace;
    let namespaces = Api::<Namespace>::all(client.clone());
    if namespaces
        .get_opt(namespace)
        .await
        .context("cannot use the Kubernetes API; check the kubeconfig")?
        .is_none()
    {
        let created = namespaces
            .create(&PostParams::default(), &Namespace { metadata: named(namespace), ..Namespace::default() })
            .await;
        unless_it_exists(created).with_context(|| format!("cannot create the namespace {namespace}"))?;
    }
    let ((certificate, key), source) = match options.ca_certificate.as_ref().zip(options.ca_key.as_ref()) {
        Some((certificate, key)) => {
            let read = |path: &std::path::Path| {
                std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
            };
            ((read(certificate)?, read(key)?), certificate.display().to_string())
        }
        None => (stored(client, namespace).await?, format!("Secret {namespace}/{AUTHORITY}")),
    };
    let authority = Authority::from_pem(&certificate, &key, now()).context(source)?;

    // Written anew from the parsed certificate, since a supplied file may hold the key as well.
    let data = Some(BTreeMap::from([
        (AUTHORITY_CERTIFICATE.to_owned(), authority.certificate_pem()),
        (AUTHORITY_SERVER.to_owned(), api_url(options)),
    ]));
    let public = ConfigMap { metadata: named(AUTHORITY), data, ..ConfigMap::default() };
    let maps = Api::<ConfigMap>::namespaced(client.clone(), namespace);
    if maps.get_opt(AUTHORITY).await?.is_none_or(|published| published.data != public.data) {
        let published =
            maps.patch(AUTHORITY, &PatchParams::apply(PRODUCT).force(), &Patch::Apply(&public)).await;
        published.map_err(|error| {
            anyhow::anyhow!("cannot publish the CA's certificate: {}", text::chain(&error))
        })?;
    }
    Ok(authority)
}

/// Where lcmctl looks unless it is told otherwise.
fn api_url(options: &Options) -> String {
    let (name, port) =
        (options.api_name.first().map_or("localhost", String::as_str), options.api_listen.port());
    if name.contains(':') { format!("https://[{name}]:{port}") } else { format!("https://{name}:{port}") }
}

async fn stored(client: &Client, namespace: &str) -> Result<(Vec<u8>, Vec<u8>)> {
    let secrets = Api::<Secret>::namespaced(client.clone(), namespace);
    if secrets.get_opt(AUTHORITY).await?.is_none() {
        let (certificate, key) = Authority::generate(now())?;
        let data = [("tls.crt", &certificate), ("tls.key", key.expose())];
        let data = data.map(|(name, pem)| (name.to_owned(), ByteString(pem.clone().into_bytes())));
        let type_ = Some("kubernetes.io/tls".into());
        let secret =
            Secret { metadata: named(AUTHORITY), type_, data: Some(data.into()), ..Secret::default() };
        unless_it_exists(secrets.create(&PostParams::default(), &secret).await)
            .context("cannot store the new CA")?;
    }
    let mut data = secrets.get(AUTHORITY).await?.data.unwrap_or_default();
    let mut take = |key: &str| {
        data.remove(key).with_context(|| format!("Secret {namespace}/{AUTHORITY} lacks the key {key}"))
    };
    Ok((take("tls.crt")?.0, take("tls.key")?.0))
}

fn named(name: &str) -> ObjectMeta {
    ObjectMeta { name: Some(name.to_owned()), ..ObjectMeta::default() }
}

fn unless_it_exists<T>(created: kube::Result<T>) -> kube::Result<()> {
    created.map(drop).or_else(|error| if is_conflict(&error) { Ok(()) } else { Err(error) })
}
