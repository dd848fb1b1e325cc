//! What the OpenAPI document says of all routes alike.

use rackwright_api::http::Problem;
use serde_json::{Value, json};
use utoipa::{PartialSchema, openapi::OpenApi};

/// Statuses that any route may answer with.
const ERRORS: [(u16, &str); 12] = [
    (400, "A parameter or the body is wrong"),
    (401, "Kubernetes does not know the caller"),
    (403, "The caller lacks a right, or the request comes from another site's page"),
    (404, "There is no such object"),
    (408, "The body was too slow"),
    (409, "The object's state does not allow it"),
    (413, "The body is too large"),
    (415, "The body is not JSON"),
    (422, "The body has the wrong fields"),
    (429, "Too many requests or streams are open"),
    (502, "Kubernetes cannot be asked"),
    (503, "The coordinator is starting or stands by, the kind is turned off, or an agent does not answer"),
];

pub fn complete(document: OpenApi) -> Value {
    let mut document = json!(document);
    document["info"] = json!({
        "title": "Rackwright",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "The fleet's racks, servers and work. Kubernetes RBAC decides every request.",
    });
    document["components"]["schemas"]["Problem"] = json!(Problem::schema());
    document["components"]["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}});
    document["security"] = json!([{"token": []}]);
    let content = json!({"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}});
    for (status, description) in ERRORS {
        document["components"]["responses"][status.to_string()] =
            json!({"description": description, "content": content});
    }
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|methods| methods.values_mut()) {
        for (status, _) in ERRORS {
            operation["responses"][status.to_string()] =
                json!({"$ref": format!("#/components/responses/{status}")});
        }
    }
    document
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reference_leads_somewhere() {
        let document = complete(super::super::routes().into_openapi());
        let text = document.to_string();
        let targets: Vec<&str> =
            text.split("\"$ref\":\"#").skip(1).filter_map(|rest| rest.split('"').next()).collect();
        assert!(targets.contains(&"/components/schemas/Wait"));
        for target in targets {
            assert!(document.pointer(target).is_some(), "{target}");
        }
    }
}
