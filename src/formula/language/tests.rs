use proptest::prelude::*;

use proptest::test_runner::{Config, RngSeed};

use super::{Mistake, Syntax, Terms};

const COLUMNS: [&str; 5] = ["y", "a", "b", "c", "odd name"];

fn expand(source: &str) -> Result<Terms, Mistake> {
    Terms::expand(&Syntax::parse(source)?, &COLUMNS)
}

fn labels(source: &str) -> String {
    let terms = expand(source).unwrap();
    let labels = terms.terms.iter().map(|term| terms.label(term));
    [u8::from(terms.intercept).to_string()].into_iter().chain(labels).collect::<Vec<_>>().join(" + ")
}

#[test]
fn operators_expand_as_in_r() {
    for (source, expected) in [
        ("y ~ 1", "1"),
        ("y ~ a + b + a", "1 + a + b"),
        ("y ~ a*b", "1 + a + b + a:b"),
        ("y ~ b:a + a:b + a:a", "1 + b:a + a"),
        ("y ~ (a + b + c)^2", "1 + a + b + c + a:b + a:c + b:c"),
        ("y ~ (a + b)**9 - a", "1 + b + a:b"),
        ("y ~ a^2", "1 + a"),
        ("y ~ a*b*c - a:b:c - b:a", "1 + a + b + c + a:c + b:c"),
        ("y ~ (a + b):c", "1 + a:c + b:c"),
        ("y ~ a + b:c*a", "1 + a + b:c + a:b:c"),
        ("y ~ (a + b)/c", "1 + a + b + a:b:c"),
        ("y ~ a + b %in% a", "1 + a + a:b"),
        ("y ~ a - 1", "0 + a"),
        ("y ~ -1 + a", "0 + a"),
        ("y ~ 0 + a + 1", "1 + a"),
        ("y ~ Q('odd name') + I(!a>1&b%%2==0|c)", "1 + `odd name` + I(!a > 1 & b%%2 == 0 | c)"),
        ("y ~ a - 0", "1 + a"),
        ("log(y) ~ . - b", "1 + a + c + `odd name`"),
        ("~ I(a^2+ -b) + I( a ^ 2 + - b )", "1 + I(a^2 + -b)"),
        ("y ~ poly(a,2,raw=T) + offset(log(b))", "1 + poly(a, 2, raw = TRUE)"),
    ] {
        assert_eq!(labels(source), expected, "{source}");
    }
}

#[test]
fn a_mistake_points_at_its_place() {
    for (source, place, cause) in [
        ("y ~ a + * b", "*", "expected a column"),
        ("y ~ odd name", "name", "backticks"),
        ("y ~ `odd name", "`", "never closed"),
        ("y ~ log(a", "", "expected ')'"),
        ("y ~ a + 2", "2", "I()"),
        ("y ~ a^0.5", "0.5", "I()"),
        ("y ~ a + (1 | b)", "1 | b", "random effects"),
        ("y ~ a | b | c", "c", "one '|'"),
        ("y ~ a & b", "a & b", "I()"),
        ("y ~ a - offset(b)", "offset(b)", "subtracted"),
        ("y ~ -offset(b) + a", "offset(b)", "subtracted"),
        ("y ~ a | offset(b)", "b", "before '|'"),
        ("y ~ 2nd", "2nd", "backticks"),
        ("y ~ a:offset(b)", "b", "interaction"),
        ("y ~ a + y", "y", "response"),
        ("y + a", "y + a", "'~'"),
    ] {
        let mistake = expand(source).unwrap_err();
        assert_eq!(&source[mistake.span.clone()], place, "{source}");
        assert!(mistake.message.contains(cause), "{source}: {mistake}");
    }
    let source = "é ~ a + * b";
    assert!(expand(source).unwrap_err().pointing_into(source).ends_with("\n  é ~ a + * b\n          ^"));
}

#[test]
fn size_is_limited_but_length_is_not() {
    let sum = |count: usize| (0..count).map(|at| format!("x{at}")).collect::<Vec<_>>().join(" + ");
    assert_eq!(expand(&format!("y ~ {}", sum(4000))).unwrap().terms.len(), 4000);
    assert!(expand(&format!("y ~ ({})^10", sum(40))).unwrap_err().message.contains("terms"));
    for opening in ["(", "-", "I(", "a^", "!"] {
        assert!(expand(&format!("y ~ {}a", opening.repeat(20_000))).unwrap_err().message.contains("nested"));
    }
}

fn token_soup() -> impl Strategy<Value = String> {
    let tokens =
        "a b . 0 1 2 2.5e3 + + - : * ^ / %in% %% | & ! ( ( ) ) , = == ~ I( poly( offset( `é` ` 'x' TRUE \t";
    let tokens: Vec<&str> = tokens.split(' ').collect();
    prop::collection::vec(prop::sample::select(tokens), 0..12)
        .prop_map(|tokens| format!("y ~ {}", tokens.join(" ")))
}

/// A right-hand side, and the terms that it should have as a set of bit masks over a, b and c.
fn model() -> impl Strategy<Value = (String, u8)> {
    let products = |left: u8, right: u8| {
        let members = |set: u8| (1..8).filter(move |term| set >> term & 1 == 1);
        members(left).flat_map(|a| members(right).map(move |b| 1 << (a | b))).fold(0, |set, term| set | term)
    };
    let leaf = (0..3_usize).prop_map(|at| (COLUMNS[at + 1].to_owned(), 1 << (1 << at)));
    leaf.prop_recursive(4, 16, 2, move |inner| {
        (inner.clone(), inner, 0..4).prop_map(move |((left, a), (right, b), operator)| match operator {
            0 => (format!("({left} + {right})"), a | b),
            1 => (format!("({left}):({right})"), products(a, b)),
            2 => (format!("({left} * {right})"), a | b | products(a, b)),
            _ => (format!("({left} + {right})^2"), products(a | b, a | b)),
        })
    })
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_expanded_or_refused_at_a_place(source in prop_oneof![token_soup(), ".{0,20}~.{0,20}"]) {
        match expand(&source) {
            Ok(terms) => prop_assert!(terms.terms.iter().all(|term| !term.is_empty() && term.is_sorted())),
            Err(mistake) => prop_assert!(mistake.pointing_into(&source).ends_with('^')),
        }
    }

    #[test]
    fn printing_and_parsing_agree(source in token_soup()) {
        if let Ok(formula) = Syntax::parse(&source) {
            let printed = formula.predictors.to_string();
            prop_assert_eq!(Syntax::parse(&format!("~ {printed}")).unwrap().predictors.to_string(), printed);
        }
    }

    #[test]
    fn expansion_matches_the_algebra_of_sets((source, expected) in model()) {
        let terms = expand(&format!("y ~ {source}")).unwrap();
        let bit = |&at: &usize| 1 << (terms.variables[at].to_string().as_bytes()[0] - b'a');
        let found = terms.terms.iter().map(|term| 1_u32 << term.iter().map(bit).sum::<u32>());
        prop_assert_eq!(found.sum::<u32>(), u32::from(expected));
    }
}
