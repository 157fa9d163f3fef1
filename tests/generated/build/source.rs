//! A case as a call of the macro, and as a test.

use std::fmt::Write;

use crate::case::{Case, Equation, FIXED_SIZE, Structure, Term, counts_rows};
use crate::random::distinct;

fn commas(letters: &str) -> String {
    letters.chars().map(String::from).collect::<Vec<_>>().join(", ")
}

fn symmetry(slots: &str, sign: i64) -> String {
    format!("{}symmetric({slots})", if sign < 0 { "anti" } else { "" })
}

fn properties(structure: &Structure) -> Vec<String> {
    let slots = |slots: &Vec<usize>| commas(&slots.iter().map(usize::to_string).collect::<String>());
    match structure {
        Structure::Groups(groups) => {
            groups.iter().map(|(group, sign)| symmetry(&slots(group), *sign)).collect()
        }
        Structure::Exchange(0) => vec!["exchange((0, 1), (2, 3))".into()],
        // The same exchange as a generator, from which the compiler must find the storage.
        Structure::Exchange(sign) => vec![symmetry("0, 1", *sign), symmetry("(0, 2)(1, 3)", 1)],
        Structure::Cycles(cycles, sign) => {
            vec![symmetry(
                &cycles.iter().map(|cycle| format!("({})", slots(cycle))).collect::<String>(),
                *sign,
            )]
        }
        Structure::Diagonal => vec!["diagonal".into()],
        Structure::Identity => vec!["identity".into()],
        Structure::Operator => vec!["operator".into()],
        Structure::Inverse(of) => vec![format!("inverse(X{of})")],
        Structure::General | Structure::Member | Structure::Power(..) | Structure::Bound(_) => Vec::new(),
    }
}

fn term(case: &Case, left: &str, term @ ((numerator, denominator), factors): &Term) -> String {
    let members = case.members(term);
    let product = |row: Option<char>| {
        let own = factors.iter().filter(|(tensor, indices)| {
            case.tensors[*tensor].1 != Structure::Member
                && indices.chars().find(|index| members.contains(index)) == row
        });
        own.map(|(tensor, indices)| format!(" * X{tensor}[{}]", commas(indices))).collect::<String>()
    };
    let sums: String =
        members.iter().map(|&row| format!(" * sum({row} in g, 1{})", product(Some(row)))).collect();
    let mut product = format!("1{}{sums}", product(None));
    for (index, size) in
        case.indices(term).into_iter().filter(|(index, _)| !left.contains(*index) && !members.contains(index))
    {
        let uses: usize = factors.iter().map(|(_, indices)| indices.matches(index).count()).sum();
        if counts_rows(size) || uses == 1 || !members.is_empty() {
            product = format!("{}({index}, {product})", if counts_rows(size) { "mean" } else { "sum" });
        }
    }
    format!("{numerator}/{denominator} * {product}")
}

fn sum(case: &Case, (left, terms): &Equation) -> String {
    terms.iter().map(|each| term(case, left, each)).collect::<Vec<_>>().join(" + ")
}

fn source(case: &Case) -> String {
    let mut text = format!(
        "size d = {FIXED_SIZE}; size p; size z = p + d; rows r, s: n; rows t: m; groups g: g of n;\n"
    );
    let mut bound = String::new();
    for (at, (sizes, structure)) in case.tensors.iter().enumerate() {
        let sparse = case.sparse.contains(&at).then(|| "sparse".to_owned());
        let properties = Vec::from_iter(properties(structure).into_iter().chain(sparse)).join(", ");
        let colon = if properties.is_empty() { "" } else { ": " };
        text += &match structure {
            Structure::Member => continue,
            Structure::Power(base, (numerator, denominator)) => {
                format!(
                    "let X{at}[{}] = 1 / ({})^({}/{denominator});\n",
                    commas(&base.0),
                    sum(case, base),
                    -numerator
                )
            }
            _ => format!("tensor X{at}[{}]{colon}{properties};\n", commas(sizes)),
        };
        let Structure::Bound(blocks) = structure else { continue };
        for block in blocks {
            let slot = |((index, part), whole)| {
                if whole == 'z' { format!("{index}: {part}") } else { format!("{index}") }
            };
            let slots: Vec<String> = case.free(block).into_iter().zip(sizes.chars()).map(slot).collect();
            writeln!(bound, "X{at}[{}] = {};", slots.join(", "), sum(case, block)).expect("a string");
        }
    }
    let free = commas(&case.output.0);
    let (mut value, mut declared) = (sum(case, &case.output), String::new());
    if case.differentiated {
        let by = commas(&"FGHI"[..case.tensors[0].0.len()]);
        value = format!("derivative({value}, X0[{by}]) * X{}[{by}]", case.tensors.len() - 1);
    }
    if case.swap != 0 {
        value = format!("{}({}) * ({value})", if case.swap < 0 { 'P' } else { 'S' }, &free[..4]);
        declared = format!(": {}", symmetry("0, 1", case.swap));
    }
    // The second output names every tensor, so that each is an input and every size is known.
    let mention = |(at, (sizes, _)): (usize, &(String, Structure))| {
        term(case, "", &((0, 1), vec![(at, distinct(sizes))]))
    };
    let all: Vec<String> = case.tensors.iter().enumerate().map(mention).collect();
    text += &format!("fn formula {{ value[{free}]{declared} = {value}; all = {}; }}", all.join(" + "));
    if bound.is_empty() { text } else { format!("{text} binding bound {{ {bound} }}") }
}

pub fn test(name: &str, mut case: Case, scalar: &str) -> String {
    // An identity has no entries to pass, so a vector of its size comes along.
    let identities = case.tensors.iter().filter(|(_, structure)| *structure == Structure::Identity);
    let vectors: Vec<_> = identities.map(|(sizes, _)| (sizes[..1].to_owned(), Structure::General)).collect();
    let direction = case.tensors.pop_if(|_| case.differentiated);
    case.tensors.extend(vectors.into_iter().chain(direction));
    let (mut fields, mut function) = (String::new(), "formula");
    for (at, (sizes, structure)) in case.tensors.iter().enumerate() {
        fields += &match (sizes.chars().next().filter(|&size| counts_rows(size)), structure) {
            (_, Structure::Identity | Structure::Inverse(_) | Structure::Power(..)) => continue,
            (_, Structure::Bound(_)) => {
                function = "formula::bound";
                continue;
            }
            (Some(rows), _) if fields.contains(&format!(" {rows}: ")) => continue,
            (Some(rows), _) => format!(" {rows}: &given.rows('{rows}'),"),
            (_, Structure::Operator) => format!(" X{at}: &|pairings| given.contract({at}, pairings),"),
            _ if case.sparse.contains(&at) => format!(" X{at}: &given.sparse[&{at}],"),
            _ if sizes.is_empty() => format!(" X{at}: given.tensors[{at}].packed()[0],"),
            _ => format!(" X{at}: &given.input({at}),"),
        };
    }
    let result = if case.output.0.is_empty() { "vec![outputs.value]" } else { "outputs.value.to_dense()" };
    let data =
        format!("{case:?}").replace('[', "vec![").replace("\",", "\".into(),").replace("\")", "\".into())");
    format!(
        "#[test] fn {name}() {{ pncrit::contractions! {{ {} }}
        compare::<{scalar}>(&{data}, &|workspace, given| {{
            let outputs = {function}(workspace, {function}::Inputs {{ {fields} }}).unwrap();
            {result}
        }}); }}\n",
        source(&case)
    )
}
