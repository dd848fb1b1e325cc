//! The API server's two static users. They have tokens, which unlike certificates can be revoked.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::{Error, folder::Folder, pki};

pub const KUBECONFIG: &str = "kubeconfig";
pub const CONTROLLER_MANAGER_KUBECONFIG: &str = "pki/kube-controller-manager.kubeconfig";
pub const TOKEN_LIST: &str = "pki/tokens.csv";

pub struct Tokens {
    pub admin: String,
    controller_manager: String,
}

pub fn prepare(folder: &Folder) -> Result<Tokens, Error> {
    let token = |file| {
        let make = || Ok(hex::encode(rand::random::<[u8; 32]>()));
        let sound =
            |token: &&str| token.len() >= 32 && token.bytes().all(|byte| byte.is_ascii_alphanumeric());
        folder.keep(file, make, |text| Some(text.trim()).filter(sound).map(String::from))
    };
    let (admin, controller_manager) = (token("admin-token")?, token("pki/kube-controller-manager.token")?);
    let list = format!(
        "{admin},admin,admin,system:masters\n\
         {controller_manager},system:kube-controller-manager,kube-controller-manager,system:masters\n"
    );
    folder.write(TOKEN_LIST, &list)?;
    Ok(Tokens { admin, controller_manager })
}

pub fn write_kubeconfigs(folder: &Folder, tokens: &Tokens, port: u16) -> Result<(), Error> {
    let ca = BASE64_STANDARD.encode(folder.read(pki::CA)?.unwrap_or_default());
    for (file, token) in
        [(KUBECONFIG, &tokens.admin), (CONTROLLER_MANAGER_KUBECONFIG, &tokens.controller_manager)]
    {
        let name = "rackwright";
        let cluster =
            json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority-data": ca});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": "default"}}],
            "current-context": name,
        });
        folder.write(file, &format!("{config:#}\n"))?;
    }
    Ok(())
}
