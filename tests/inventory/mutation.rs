//! A quick, seeded cousin of `fuzz/`: damaged input gives a value or an error, never a panic.

use bootstrap::inventory::Inventory;
use serde_json::json;

use crate::support::{Dice, listing, variables};

const SPLINTERS: [&str; 28] = [
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    "'",
    "\"",
    "\\",
    ":",
    "=",
    "#",
    ",",
    ".",
    "_",
    "-",
    "\n",
    " ",
    "é",
    "{{",
    "%}",
    "*base",
    "!vault ",
    "<<: ",
    "0x",
    "|",
    "99999999999999999999",
    "\u{2028}",
];

fn damage(text: &str, dice: &mut Dice) -> String {
    let mut characters: Vec<_> = text.chars().collect();
    for _ in 0..=dice.below(3) {
        let start = dice.below(characters.len() + 1);
        let end = characters.len().min(start + dice.below(3));
        characters.splice(start..end, dice.pick(&SPLINTERS).chars());
    }
    characters.into_iter().collect()
}

#[test]
fn damaged_inventories_are_read_or_refused() {
    let mut dice = Dice(1);
    for original in [
        include_str!("corners/hosts.ini"),
        include_str!("corners/hosts.yml"),
        include_str!("corners/hosts.json"),
    ] {
        let mut read = 0;
        for _ in 0..400 {
            match Inventory::from_yaml(&damage(original, &mut dice)) {
                Ok(inventory) => {
                    read += 1;
                    assert!(listing(&inventory)["all"].is_object());
                    let selected = inventory
                        .select(&damage("all[0:1]:!~w.*,&e*", &mut dice))
                        .unwrap_or_default();
                    assert!(selected.iter().all(|host| inventory.host_origin(host).is_some()));
                }
                Err(errors) => {
                    assert!(errors.iter().all(|error| error.origin.is_some()), "{errors}")
                }
            }
        }
        assert!((1..400).contains(&read), "{read} of 400 were read");
    }
}

#[test]
fn damaged_templates_are_rendered_or_refused() {
    let mut dice = Dice(2);
    let cases: Vec<(String, serde_json::Value)> =
        serde_saphyr::from_str(include_str!("expressions.yml").split_once("\ncases:").unwrap().1)
            .unwrap();
    let templates: Vec<_> =
        (0..2000).map(|index| damage(&cases[index % cases.len()].0, &mut dice)).collect();
    let mut vars =
        json!({"word": "é", "count": 3, "flag": true, "list": ["a"], "map": {"y": {"z": [1]}}});
    templates
        .iter()
        .enumerate()
        .for_each(|(index, template)| vars[format!("t{index}")] = template.as_str().into());
    let variables = variables(
        Inventory::from_yaml(&json!({"all": {"hosts": {"h": vars}}}).to_string()).unwrap(),
    );
    let rendered = (0..templates.len())
        .filter(|index| variables.get("h", &format!("t{index}")).is_ok())
        .count();
    assert!((1..templates.len()).contains(&rendered));
}
