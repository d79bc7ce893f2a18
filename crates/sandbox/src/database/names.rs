//! Tables, as users name them.

use std::fmt;

use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Name {
    pub schema: String,
    pub table: String,
}

impl Name {
    pub fn sql(&self) -> String {
        format!("{}.{}", super::quoted(&self.schema), super::quoted(&self.table))
    }
}

/// With its schema, unless that is `public`.
impl fmt::Display for Name {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        match self.schema.as_str() {
            "public" => write!(to, "{}", self.table),
            schema => write!(to, "{schema}.{}", self.table),
        }
    }
}

/// The tables that an asset stands for: `orders`, `public.orders`, `"Order"` or `billing.*`. A name with no schema is
/// the table in `public`, or else each table of that name.
pub fn resolve<'a>(asset: &str, tables: impl IntoIterator<Item = &'a Name> + Clone) -> Vec<&'a Name> {
    let named = |text: String| {
        let forms: [fn(&Name) -> String; 4] = [
            Name::to_string,
            |name| format!("{}.{}", name.schema, name.table),
            |name| name.table.clone(),
            |name| format!("{}.*", name.schema),
        ];
        let fitting =
            |form: fn(&Name) -> String| tables.clone().into_iter().filter(|name| form(name) == text).collect();
        forms.into_iter().map(fitting).find(|found: &Vec<_>| !found.is_empty())
    };
    [asset.into(), asset.replace('"', ""), asset.to_lowercase()].into_iter().find_map(named).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_are_found_as_users_write_them() {
        let tables = [("public", "orders"), ("old", "orders"), ("public", "User"), ("old", "keys"), ("hr", "keys")]
            .map(|(schema, table)| Name { schema: schema.into(), table: table.into() });
        for (asset, found) in [
            ("orders", "orders"),
            ("public.orders", "orders"),
            ("ORDERS", "orders"),
            ("old.orders", "old.orders"),
            ("public.\"User\"", "User"),
            ("keys", "old.keys hr.keys"),
            ("old.*", "old.orders old.keys"),
            ("./orders", ""),
            ("hr.orders", ""),
        ] {
            let names: Vec<_> = resolve(asset, &tables).iter().map(ToString::to_string).collect();
            assert_eq!(names.join(" "), found, "{asset}");
        }
    }
}
