//! The API server's static users. They have tokens, which unlike certificates can be revoked.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::{Account, Error, accounts, folder::Folder, pki};

pub const KUBECONFIG: &str = "kubeconfig";
pub const CONTROLLER_MANAGER_KUBECONFIG: &str = "pki/kube-controller-manager.kubeconfig";
pub const TOKEN_LIST: &str = "pki/tokens.csv";

pub struct Tokens {
    pub admin: String,
    /// Each with the name of its kubeconfig.
    others: Vec<(String, String)>,
}

/// `namespace` is that of the service accounts.
pub fn prepare(folder: &Folder, namespace: &str) -> Result<Tokens, Error> {
    let token = |file: &str| {
        let make = || Ok(hex::encode(rand::random::<[u8; 32]>()));
        let sound =
            |token: &&str| token.len() >= 32 && token.bytes().all(|byte| byte.is_ascii_alphanumeric());
        folder.keep(file, make, |text| Some(text.trim()).filter(sound).map(String::from))
    };
    let (admin, controller_manager) = (token("admin-token")?, token("pki/kube-controller-manager.token")?);
    let mut list = format!(
        "{admin},admin,admin,system:masters\n\
         {controller_manager},system:kube-controller-manager,kube-controller-manager,system:masters\n"
    );
    let mut others = vec![(CONTROLLER_MANAGER_KUBECONFIG.into(), controller_manager)];
    for account in Account::ALL {
        let (name, user) = (account.name(), accounts::user(namespace, account.name()));
        let token = token(&format!("pki/{name}.token"))?;
        list += &format!("{token},{user},{name},system:serviceaccounts\n");
        others.push((account.kubeconfig(), token));
    }
    folder.write(TOKEN_LIST, &list)?;
    Ok(Tokens { admin, others })
}

pub fn write_kubeconfigs(folder: &Folder, tokens: &Tokens, port: u16) -> Result<(), Error> {
    let ca = BASE64_STANDARD.encode(folder.read(pki::CA)?.unwrap_or_default());
    let others = tokens.others.iter().map(|(file, token)| (file.as_str(), token));
    for (file, token) in others.chain([(KUBECONFIG, &tokens.admin)]) {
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
