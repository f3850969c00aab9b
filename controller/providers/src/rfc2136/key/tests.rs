use super::*;

const SECRET: &str = "c2VjcmV0//8+c2VjcmV0IHNlY3JldA==";

fn file(name: &str, algorithm: &str, secret: &str) -> String {
    format!("key \"{name}\" {{\n\talgorithm {algorithm};\n\tsecret \"{secret}\";\n}};\n")
}

#[test]
fn names_what_is_wrong() {
    let good = file("k", "hmac-sha256", SECRET);
    let syntax = |expected, line| KeyError::Syntax { expected, line };
    for (text, error) in [
        ("# nothing\n".into(), KeyError::Missing("key")),
        (SECRET.into(), syntax("`key`", 1)),
        (format!("hmac-sha256:k:{SECRET}"), syntax("`key`", 1)),
        (good.replace("sha256;", "sha256"), syntax("`;`", 3)),
        (good.replace("==\"", "=="), syntax("a closing quote", 3)),
        (format!("{good}/* open"), syntax("`*/` to close the comment", 5)),
        (good.repeat(2), KeyError::Repeated("key")),
        (good.replace("secret ", "algorithm "), KeyError::Repeated("algorithm")),
        ("key k { algorithm hmac-sha256; };".into(), KeyError::Missing("secret")),
        (file("a..b", "hmac-sha256", SECRET), KeyError::Name),
        (file("", "hmac-sha256", SECRET), KeyError::Name),
        (file("k", "hmac-md5", SECRET), KeyError::Algorithm),
        (file("k", "hmac-sha256", ""), KeyError::Secret),
        (file("k", "hmac-sha256", "not base64!"), KeyError::Secret),
    ] {
        assert_eq!(Key::parse(&text).err(), Some(error), "{text}");
    }
}

#[test]
fn layout_makes_no_difference() {
    let gaps = [" ", "\t", "\r\n", " # a \"comment\" {\n", " // secret \"x\";\r\n", " /* key\n; */ "];
    let mut random = fastrand::Rng::with_seed(8945);
    for _ in 0..2000 {
        let secret: Vec<u8> = (0..random.usize(1..80)).map(|_| random.u8(..)).collect();
        let encoded = format!("\"{}\"", STANDARD.encode(&secret));
        let algorithm = ["hmac-sha512", "\"HMAC-SHA512\"", "hmac-sha512."][random.usize(..3)];
        let mut fields = [["algorithm", algorithm, ";"], ["secret", &encoded, ";"]];
        random.shuffle(&mut fields);
        let name = ["dns.key", "\"DNS.key.\""][random.usize(..2)];
        let mut text = String::from(["", "\u{feff}"][random.usize(..2)]);
        for token in [["key", name, "{"], fields[0], fields[1], ["}", ";", ""]].concat() {
            text.extend([gaps[random.usize(..gaps.len())], token]);
        }
        let expected =
            Key { name: Name::from_ascii("dns.key.").unwrap(), algorithm: TsigAlgorithm::HmacSha512, secret };
        assert!(Key::parse(&text) == Ok(expected), "{text}");
    }
}

#[test]
fn a_damaged_file_never_panics_or_shows_its_secret() {
    let mut random = fastrand::Rng::with_seed(2845);
    let mut errors = 0;
    for _ in 0..5000 {
        let mut text: Vec<char> = file("k", "hmac-sha256", SECRET).chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..text.len());
            let end = text.len().min(at + random.usize(..12));
            text.splice(at..end, random.choice(['"', ';', '{', '}', '#', '/', '*', '\\', 'é', '\0', ' ']));
        }
        if let Err(error) = Key::parse(text.iter().collect::<String>()) {
            errors += 1;
            assert!((0..SECRET.len() - 4).all(|at| !error.to_string().contains(&SECRET[at..at + 4])), "{error}");
        }
    }
    assert!(errors > 2500);
}

#[test]
fn a_file_that_powershell_saved_as_utf_16_holds_the_same_key() {
    let text = file("k", "hmac-sha256", SECRET);
    let saved: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(Key::parse(saved).is_ok_and(|key| Key::parse(&text) == Ok(key)));
}

#[test]
fn a_bare_secret_gives_the_same_key_however_it_was_saved() {
    let expected = Key::parse(file("k", "hmac-sha256", SECRET)).unwrap();
    for saved in [SECRET.into(), format!("{SECRET}\n"), format!("\u{feff}{SECRET}\r\n")] {
        assert!(Key::from_secret("k.", None, saved.as_bytes()).unwrap() == expected, "{saved:?}");
    }
    assert_eq!(Key::from_secret("k", None, file("k", "hmac-sha256", SECRET).as_bytes()).err(), Some(KeyError::Secret));
}
