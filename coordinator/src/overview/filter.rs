//! Filters and pages.

use std::net::IpAddr;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use rackwright_api::{http::List, selector};
use rackwright_protocol::Mac;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Facets, Item, Sight};
use crate::world::{Key, World};

/// An empty value filters nothing, but for `is`.
#[derive(Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Filter {
    /// By default all, which needs the right in all.
    pub namespace: Option<String>,
    rack: Option<String>,
    /// Its `state`, or a server's `standing`.
    state: Option<String>,
    /// A part of a name, serial number, MAC or address.
    search: Option<String>,
    /// The whole of one.
    is: Option<String>,
    /// As kubectl takes one. A server has its OOB's labels.
    label_selector: Option<String>,
    /// The most items on a page. By default, and with 0, all.
    #[param(maximum = 1000000)]
    limit: Option<u32>,
    /// From the page before.
    #[serde(rename = "continue")]
    next: Option<String>,
}

/// A filter that has been checked.
pub struct Page {
    filter: Filter,
    selector: Selector,
    after: Option<Key>,
    search: Option<Term>,
    is: Option<Term>,
}

/// What was typed, and the usual spelling if it is a MAC or an address.
struct Term([String; 2]);

impl Term {
    fn new(typed: &str) -> Self {
        let typed = typed.trim().to_lowercase();
        let usual = match (typed.parse::<IpAddr>(), typed.parse::<Mac>()) {
            (Ok(address), _) => address.to_string(),
            (_, Ok(mac)) => mac.to_string(),
            _ => typed.clone(),
        };
        Self([typed, usual])
    }

    fn fits(&self, names: &[&str], test: impl Fn(&str, &str) -> bool) -> bool {
        names.iter().map(|name| name.to_lowercase()).any(|name| self.0.iter().any(|term| test(&name, term)))
    }
}

fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| !value.is_empty())
}

impl Filter {
    pub fn scope(&self) -> Option<&str> {
        given(&self.namespace)
    }

    pub fn check(self) -> Result<Page, String> {
        if self.limit > Some(1_000_000) {
            return Err("limit may be at most 1000000; leave it out to get all".into());
        }
        let selector = selector::parse(given(&self.label_selector).unwrap_or_default())?;
        let after = given(&self.next).map(|token| {
            let text = URL_SAFE_NO_PAD.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            text.and_then(|text| text.split_once('/').map(|(a, b)| (a.to_owned(), b.to_owned())))
                .ok_or("continue must be the value that the page before gave")
        });
        Ok(Page {
            selector: selector.try_into().map_err(|error| format!("{error}"))?,
            after: after.transpose()?,
            search: given(&self.search).map(Term::new),
            is: self.is.as_deref().map(Term::new),
            filter: self,
        })
    }
}

impl Page {
    pub fn of<I: Item>(&self, world: &World, sight: Sight) -> List<I> {
        let chosen = I::cache(world).all().filter(|source| {
            self.filter.scope().is_none_or(|scope| scope == I::namespace(source))
                && self.selector.matches(source.labels())
        });
        let items = chosen.map(|source| {
            ((I::namespace(source).to_owned(), source.name_any()), I::of(world, source, sight))
        });
        self.cut(items.filter(|(_, item)| self.passes(&item.facets())).collect())
    }

    fn passes(&self, Facets { rack, states, names }: &Facets) -> bool {
        given(&self.filter.rack).is_none_or(|wanted| Some(wanted) == *rack)
            && given(&self.filter.state)
                .is_none_or(|wanted| states.iter().any(|state| state.eq_ignore_ascii_case(wanted)))
            && self.search.as_ref().is_none_or(|term| term.fits(names, |name, term| name.contains(term)))
            && self
                .is
                .as_ref()
                .is_none_or(|term| term.fits(names, |name, term| !term.is_empty() && name == term))
    }

    /// Pages go by the last key, so items that come and go meanwhile do not shift the others.
    fn cut<I>(&self, mut items: Vec<(Key, I)>) -> List<I> {
        let total = items.len();
        items.retain(|(key, _)| self.after.as_ref().is_none_or(|after| key > after));
        items.sort_by(|a, b| a.0.cmp(&b.0));
        let limit =
            self.filter.limit.map(|limit| limit as usize).filter(|limit| (1..items.len()).contains(limit));
        let next = limit.map(|limit| {
            items.truncate(limit);
            let (namespace, name) = &items[limit - 1].0;
            URL_SAFE_NO_PAD.encode(format!("{namespace}/{name}"))
        });
        List { items: items.into_iter().map(|(_, item)| item).collect(), total, next }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn page(filter: Value) -> Page {
        serde_json::from_value::<Filter>(filter).unwrap().check().unwrap()
    }

    #[test]
    fn pages_miss_and_repeat_nothing_while_items_go() {
        for limit in 0..8 {
            let mut left: Vec<(Key, usize)> =
                (0..6).map(|n| ((["a", "a-b"][n / 3].into(), n.to_string()), n)).rev().collect();
            let (mut seen, mut next) = (Vec::new(), None);
            loop {
                let list = page(json!({"limit": limit, "continue": next})).cut(left.clone());
                assert_eq!(list.total, left.len());
                assert!(!list.items.is_empty() && (limit == 0 || list.items.len() <= limit));
                left.retain(|(_, n)| Some(n) != list.items.last());
                seen.extend(list.items);
                next = list.next;
                if next.is_none() {
                    break;
                }
            }
            assert_eq!(seen, [0, 1, 2, 3, 4, 5], "{limit}");
        }
    }

    #[test]
    fn a_server_is_found_by_any_spelling_and_never_by_nothing() {
        let names = vec!["SN-77", "", "0c:c4:7a:00:00:1f", "192.0.2.10", "2001:db8::1", "001122334455"];
        let passes = |filter| page(filter).passes(&Facets { names: names.clone(), ..Facets::default() });
        for is in [" sn-77 ", "0C-C4-7A-00-00-1F", "0cc4.7a00.001f", "2001:DB8:0::1", "001122334455"] {
            assert!(passes(json!({"is": is})) && passes(json!({"search": is})), "{is}");
        }
        for part in ["", "192.0.2.1", "n-7"] {
            assert!(!passes(json!({"is": part})) && passes(json!({"search": part})), "{part}");
        }
        assert!(!passes(json!({"search": "78"})) && !passes(json!({"rack": "a"})));
    }
}
