//! Writes one macro call and one test for each hazardous or random formula.

#[path = "src/case.rs"]
mod case;

use std::fmt::Write;

use case::{Case, FIXED_SIZE, Structure, Term, counts_rows};
use rand::prelude::*;

/// Products that other contraction tools get wrong or slow. Equal labels are the same tensor.
const HAZARDS: [(&str, &str, &str); 20] = [
    ("trace", "ii->", "A"),
    ("diagonal", "ii->i", "A"),
    ("partial_diagonal", "iij->ij", "A"),
    ("double_trace", "ijij->", "A"),
    ("diagonal_on_the_left", "i->ii", "A"),
    ("diagonal_then_product", "iij,jk->ik", "AB"),
    ("batch", "aij,ajk->aik", "AB"),
    ("index_on_three_tensors", "ik,k,kj->ij", "ABC"),
    ("shared_work", "ij,jk,lk,zl->iz", "ABBA"),
    ("density_fitting", "iP,xP,PQ,jQ,yQ,yi,xj->", "ABCDEFG"),
    ("best_order_is_outer", "a,c,d,db,ab,cb,ac,cd,ad,b->dbc", "ABCDEFGHIJ"),
    ("matrices_of_pairs", "abcd,cdef->abef", "AB"),
    ("permuted_pairs", "cadb,fced->beaf", "AB"),
    ("renamed_batch", "qij,qjk->qik", "AB"),
    ("batch_last", "ijq,jkq->ikq", "AB"),
    ("basis_change", "abcd,ai,bj,ck,dl->ijkl", "ABBBB"),
    ("row_sums", "ij->i", "A"),
    ("outer", "i,j->ij", "AA"),
    ("scalars", ",,i->i", "ABC"),
    ("only_scalars", ",->", "AB"),
];
/// Products whose first tensor is symmetric, so that only the symmetric part of some matrices counts.
const SYMMETRIC_HAZARDS: [(&str, &str, &str); 4] = [
    ("two_general_matrices", "ijkl,ij,kl->", "ABC"),
    ("one_general_matrix_twice", "ijkl,ij,kl->", "ABB"),
    ("general_matrix_and_vector", "ijk,ij,k->", "ABC"),
    ("general_matrix_with_a_free_index", "ijk,ij,kl->l", "ABB"),
];
const RANDOM_CASES: u64 = 160;

fn hazard(subscripts: &str, labels: &str) -> Case {
    let (inputs, output) = subscripts.split_once("->").expect("an arrow");
    let factors: Vec<(usize, String)> = labels
        .bytes()
        .zip(inputs.split(','))
        .map(|(label, indices)| ((label - b'A').into(), indices.into()))
        .collect();
    let mut tensors = Vec::new();
    for (tensor, indices) in &factors {
        if *tensor == tensors.len() {
            tensors.push(("p".repeat(indices.len()), Structure::General));
        }
    }
    Case { tensors, output: output.into(), terms: vec![((1, 1), factors)] }
}

fn declaration(rng: &mut StdRng, sizes: &[char], earlier: &[case::Declaration]) -> case::Declaration {
    let size = *sizes.choose(rng).expect("sizes");
    let (same, mut any) =
        (|order: usize| size.to_string().repeat(order), || *sizes.choose(rng).expect("sizes"));
    let mixed: String = (0..3).map(|_| any()).collect();
    let invertible = earlier
        .iter()
        .position(|(sizes, structure)| *sizes == same(2) && !matches!(structure, Structure::Inverse(_)));
    let groups = |groups: &[&[usize]]| Structure::Groups(groups.iter().map(|group| group.to_vec()).collect());
    match rng.random_range(0..16) {
        0..=2 => (mixed[..rng.random_range(0..=3)].into(), Structure::General),
        3 => (same(2), Structure::General),
        4 | 5 => (same(2), groups(&[&[0, 1]])),
        6 => (same(3), groups(&[&[0, 1, 2]])),
        7 => (same(2) + &mixed[..1], groups(&[&[0, 1]])),
        8 => (format!("{size}{}{size}", &mixed[..1]), groups(&[&[0, 2]])),
        9 => (
            same(4),
            [groups(&[&[0, 1, 2, 3]]), groups(&[&[1, 2, 3]]), groups(&[&[0, 1], &[2, 3]])]
                .choose(rng)
                .expect("three")
                .clone(),
        ),
        10 => (same(4), Structure::Exchange(true)),
        11 => (format!("{size}{}", &mixed[..1]).repeat(2), Structure::Exchange(false)),
        12 => (same(2), if rng.random_bool(0.7) { Structure::Diagonal } else { Structure::Identity }),
        _ => (same(2), invertible.map_or(groups(&[&[0, 1]]), Structure::Inverse)),
    }
}

fn letters(size: char) -> &'static [u8] {
    match size {
        'p' => b"ijkl",
        'q' => b"uvw",
        'd' => b"abc",
        'n' => b"rrs",
        _ => b"t",
    }
}

fn random(seed: u64) -> Case {
    let rng = &mut StdRng::seed_from_u64(seed);
    let sizes: &[char] = [&['p'][..], &['p'], &['p', 'q'], &['p', 'd'], &['d']].choose(rng).expect("five");
    let mut tensors = Vec::new();
    for _ in 0..rng.random_range(2..=4) {
        tensors.push(declaration(rng, sizes, &tensors));
    }
    if seed % 3 == 2 {
        tensors.truncate(2);
        tensors.extend(
            [format!("n{}", sizes[0]), "n".to_owned(), format!("n{}", sizes[0])]
                .map(|sizes| (sizes, Structure::General)),
        );
        tensors.push(match rng.random() {
            true => (format!("m{}", sizes[0]), Structure::General),
            false => (format!("n{0}{0}", sizes[0]), Structure::Groups(vec![vec![1, 2]])),
        });
    }
    let mut case = Case { tensors, output: String::new(), terms: Vec::new() };
    let wanted = rng.random_range(1..=4);
    while case.terms.len() < wanted {
        let factor = |rng: &mut StdRng| {
            let tensor = rng.random_range(0..case.tensors.len());
            let mut indices = String::new();
            for size in case.tensors[tensor].0.chars() {
                // Mostly distinct, since repeated indices would hide the symmetric kernels.
                let mut draw = || char::from(*letters(size).choose(rng).expect("letters"));
                let tries = [draw(), draw(), draw(), draw()];
                indices.push(tries.into_iter().find(|&letter| !indices.contains(letter)).unwrap_or(tries[0]));
            }
            (tensor, indices)
        };
        let mut factors: Vec<_> = (0..rng.random_range(1..=5)).map(|_| factor(rng)).collect();
        // Terms that differ in one factor have something to merge, share or pull out.
        if let Some((_, first)) = case.terms.first().filter(|_| rng.random()) {
            factors.truncate(1);
            factors.extend(first[1..].iter().cloned());
        }
        let term: Term = ((*[-3, -1, 1, 1, 2].choose(rng).expect("five"), rng.random_range(1..=3)), factors);
        if case.terms.is_empty() {
            let open = case.indices(&term).into_iter().filter(|&(_, size)| !counts_rows(size));
            let mut open: Vec<char> = open.map(|(index, _)| index).collect();
            open.shuffle(rng);
            case.output = open.into_iter().take(rng.random_range(0..=3)).collect();
        }
        case.terms.push(term);
    }
    case
}

fn commas(letters: &str) -> String {
    letters.chars().map(String::from).collect::<Vec<_>>().join(", ")
}

fn source(case: &Case) -> String {
    let mut text = format!("size d = {FIXED_SIZE}; rows r, s: n; rows t: m;\n");
    for (at, (sizes, structure)) in case.tensors.iter().enumerate() {
        let group = |slots: &Vec<usize>| {
            format!("symmetric({})", commas(&slots.iter().map(usize::to_string).collect::<String>()))
        };
        let properties = match structure {
            Structure::General => String::new(),
            Structure::Groups(groups) => {
                format!(": {}", groups.iter().map(group).collect::<Vec<_>>().join(", "))
            }
            Structure::Exchange(true) => {
                ": symmetric(0, 1), symmetric(2, 3), exchange((0, 1), (2, 3))".into()
            }
            Structure::Exchange(false) => ": exchange((0, 1), (2, 3))".into(),
            Structure::Diagonal => ": diagonal".into(),
            Structure::Identity => ": identity".into(),
            Structure::Inverse(of) => format!(": inverse(X{of})"),
        };
        writeln!(text, "tensor X{at}[{}]{properties};", commas(sizes)).expect("a string");
    }
    let term = |term @ ((numerator, denominator), factors): &Term| {
        let product: Vec<String> =
            factors.iter().map(|(tensor, indices)| format!("X{tensor}[{}]", commas(indices))).collect();
        let mut product = product.join(" * ");
        for (index, size) in case.indices(term).into_iter().filter(|(index, _)| !case.output.contains(*index))
        {
            let uses: usize = factors.iter().map(|(_, indices)| indices.matches(index).count()).sum();
            if counts_rows(size) || uses == 1 {
                product = format!("{}({index}, {product})", if counts_rows(size) { "mean" } else { "sum" });
            }
        }
        format!("{numerator}/{denominator} * {product}")
    };
    // The second output names every tensor, so that each is an input and every size is known.
    let mention = |(at, (sizes, _)): (usize, &case::Declaration)| {
        let indices: String = sizes.chars().map(|size| char::from(letters(size)[0])).collect();
        term(&((0, 1), vec![(at, indices)]))
    };
    let terms: Vec<String> = case.terms.iter().map(term).collect();
    let all: Vec<String> = case.tensors.iter().enumerate().map(mention).collect();
    let free = commas(&case.output);
    text + &format!(
        "fn formula {{ value[{free}] = {}; all[{free}] = value[{free}] + {}; }}",
        terms.join(" + "),
        all.join(" + ")
    )
}

fn test(name: &str, mut case: Case, scalar: &str) -> String {
    // An identity has no entries to pass, so a vector of its size comes along.
    let identities: Vec<String> = case
        .tensors
        .iter()
        .filter(|(_, structure)| *structure == Structure::Identity)
        .map(|(sizes, _)| sizes[..1].into())
        .collect();
    case.tensors.extend(identities.into_iter().map(|size| (size, Structure::General)));
    let mut fields = String::new();
    for (at, (sizes, structure)) in case.tensors.iter().enumerate() {
        let rows = sizes.chars().next().filter(|&size| counts_rows(size));
        fields += &match (rows, structure) {
            (Some(rows), _) if !fields.contains(&format!(" {rows}: ")) => {
                format!(" {rows}: &given.rows('{rows}'),")
            }
            (Some(_), _) | (_, Structure::Identity | Structure::Inverse(_)) => continue,
            _ if sizes.is_empty() => format!(" X{at}: given.tensors[{at}].packed()[0],"),
            _ => format!(" X{at}: &given.tensors[{at}],"),
        };
    }
    let result = if case.output.is_empty() { "vec![outputs.value]" } else { "outputs.value.to_dense()" };
    let data =
        format!("{case:?}").replace('[', "vec![").replace("\",", "\".into(),").replace("\")", "\".into())");
    format!(
        "#[test] fn {name}() {{ pncrit::contractions! {{ {} }}
        compare::<{scalar}>(&{data}, &mut |workspace, given| {{
            let outputs = formula(workspace, formula::Inputs {{ {fields} }}).unwrap();
            {result}
        }}); }}\n",
        source(&case)
    )
}

fn main() {
    let hazards =
        HAZARDS.iter().map(|(name, subscripts, labels)| test(name, hazard(subscripts, labels), "f64"));
    let symmetric = SYMMETRIC_HAZARDS.iter().map(|(name, subscripts, labels)| {
        let mut case = hazard(subscripts, labels);
        case.tensors[0].1 = Structure::Groups(vec![(0..case.tensors[0].0.len()).collect()]);
        test(name, case, "f64")
    });
    let random = (0..RANDOM_CASES)
        .map(|seed| test(&format!("random_{seed}"), random(seed), if seed % 8 == 0 { "f32" } else { "f64" }));
    let path = std::path::Path::new(&std::env::var_os("OUT_DIR").expect("set by cargo")).join("cases.rs");
    std::fs::write(path, hazards.chain(symmetric).chain(random).collect::<String>())
        .expect("OUT_DIR is writable");
    println!("cargo::rerun-if-changed=src/case.rs");
}
