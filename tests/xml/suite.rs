//! The W3C conformance suite.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fragmenta::{ErrorKind, Xml};

use crate::split;

#[test]
#[ignore = "needs FRAGMENTA_SUITES"]
fn suite_verdicts_hold() {
    let folder = std::path::PathBuf::from(std::env::var_os("FRAGMENTA_SUITES").unwrap());
    let (mut wrong, mut judged) = (Vec::new(), 0);
    for line in std::fs::read_to_string(folder.join("xml-wellformed.jsonl")).unwrap().lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let outcome = split(&Xml::new(), STANDARD.decode(case["input_b64"].as_str().unwrap()).unwrap());
        let is_right = match (case["valid"].as_bool(), &outcome) {
            (None, _) => continue,
            (Some(true), Ok(parts)) => {
                case["children"] == parts.len() && parts.iter().all(|part| split(&Xml::new().depth(0), part).is_ok())
            }
            (Some(true), Err(error)) => {
                error.kind() == ErrorKind::Unsupported && error.message().contains("hide items")
            }
            (Some(false), outcome) => outcome.as_ref().is_err_and(|error| error.kind() != ErrorKind::Unsupported),
        };
        judged += 1;
        wrong.extend((!is_right).then(|| format!("{}: {:?}: {}", case["id"], outcome.err(), case["description"])));
    }
    assert!(judged > 1000 && wrong.is_empty(), "{}", wrong.join("\n"));
}
