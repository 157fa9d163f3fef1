//! Seeded random formulas. The seed also picks the features that a formula has.

use rand::prelude::*;

use crate::case::{Case, Declaration, FIXED_SIZE, Structure, Term, counts_rows};

pub fn letters(size: char) -> &'static [u8] {
    match size {
        'p' => b"ijkl",
        'q' => b"uvw",
        'd' => b"abc",
        'z' => b"xyo",
        'n' => b"rrs",
        'g' => b"g",
        _ => b"t",
    }
}

/// Indices for these sizes, all different as far as the letters go.
pub fn distinct(sizes: &str) -> String {
    let letter =
        |(at, size): (usize, char)| letters(size)[sizes[..at].matches(size).count() % letters(size).len()];
    sizes.char_indices().map(letter).map(char::from).collect()
}

fn declaration(rng: &mut StdRng, sizes: &[char], earlier: &[Declaration], signed: bool) -> Declaration {
    let size = *sizes.choose(rng).expect("sizes");
    let mixed: String = (0..3).map(|_| *sizes.choose(rng).expect("sizes")).collect();
    let same = |order: usize| size.to_string().repeat(order);
    let is_invertible = |structure: &Structure| match structure {
        Structure::Groups(groups) => groups[0].1 > 0,
        other => matches!(other, Structure::General | Structure::Diagonal | Structure::Identity),
    };
    let invertible =
        earlier.iter().position(|(sizes, structure)| *sizes == same(2) && is_invertible(structure));
    let signs: [i64; 2] = [(); 2].map(|()| if signed && rng.random_bool(0.75) { -1 } else { 1 });
    let groups = |groups: &[&[usize]]| {
        Structure::Groups(groups.iter().map(|group| group.to_vec()).zip(signs).collect())
    };
    match rng.random_range(0..17) {
        0..=2 => (mixed[..rng.random_range(0..=3)].into(), Structure::General),
        3 => (same(2), Structure::General),
        4 | 5 => (same(2), groups(&[&[0, 1]])),
        6 => (same(3), groups(&[&[0, 1, 2]])),
        7 => (same(2) + &mixed[..1], groups(&[&[0, 1]])),
        8 => (format!("{size}{}{size}", &mixed[..1]), groups(&[&[0, 2]])),
        9 => {
            let choices = [groups(&[&[0, 1, 2, 3]]), groups(&[&[1, 2, 3]]), groups(&[&[0, 1], &[2, 3]])];
            (same(4), choices.choose(rng).expect("three").clone())
        }
        10 => (same(4), Structure::Exchange(signs[0])),
        11 => (format!("{size}{}", &mixed[..1]).repeat(2), Structure::Exchange(0)),
        12 => (same(2), if rng.random_bool(0.7) { Structure::Diagonal } else { Structure::Identity }),
        13 => match rng.random_range(0..3) {
            0 => (same(3), Structure::Cycles(vec![vec![0, 1, 2]], 1)),
            1 => (same(4), Structure::Cycles(vec![vec![0, 1, 2, 3]], signs[0])),
            _ => (same(4), Structure::Cycles(vec![vec![0, 1], vec![2, 3]], signs[0])),
        },
        _ => (same(2), invertible.map_or(groups(&[&[0, 1]]), Structure::Inverse)),
    }
}

fn factor(rng: &mut StdRng, case: &Case, tensor: usize) -> (usize, String) {
    let mut indices = String::new();
    for size in case.tensors[tensor].0.chars() {
        // Mostly distinct, since repeated indices would hide the symmetric kernels.
        let tries = [(); 4].map(|()| char::from(*letters(size).choose(rng).expect("letters")));
        let literal = char::from(b'0' + rng.random_range(0..FIXED_SIZE as u8));
        let letter = tries.into_iter().find(|&letter| !indices.contains(letter)).unwrap_or(tries[0]);
        indices.push(if size == 'd' && rng.random_bool(0.1) { literal } else { letter });
    }
    (tensor, indices)
}

/// Adds a tensor, and returns its position.
fn add(case: &mut Case, sizes: &str, structure: Structure) -> usize {
    case.tensors.push((sizes.into(), structure));
    case.tensors.len() - 1
}

fn add_rows(rng: &mut StdRng, case: &mut Case, size: char, grouped: bool) {
    case.tensors.truncate(2);
    for sizes in [format!("n{size}"), "n".to_owned(), format!("n{size}")] {
        add(case, &sizes, Structure::General);
    }
    let sign = if rng.random_bool(0.3) { -1 } else { 1 };
    match rng.random() {
        true => add(case, &format!("{}{size}", if grouped { 'g' } else { 'm' }), Structure::General),
        false => add(case, &format!("n{size}{size}"), Structure::Groups(vec![(vec![1, 2], sign)])),
    };
}

/// A power of a sum of vectors, which is never stored, and one of a whole tensor, which is.
fn add_powers(rng: &mut StdRng, case: &mut Case, size: char) {
    let exponents = [(-1, 1), (-2, 1), (1, 2), (-3, 2), (2, 3), (2, 1)];
    let of = rng.random_range(0..case.tensors.len());
    let (sizes, pair) = (case.tensors[of].0.clone(), size.to_string().repeat(2));
    let indices = distinct(&sizes);
    if indices.chars().all(|index| indices.matches(index).count() == 1) {
        let terms = vec![((1, 2), vec![(of, indices.clone()); 2]), ((1, 1), vec![])];
        add(case, &sizes, Structure::Power((indices, terms), *exponents.choose(rng).expect("six")));
    }
    let (vector, indices) = (add(case, &pair[..1], Structure::General), distinct(&pair));
    let entry = |at: usize, sign: i64| ((sign, 1), vec![(vector, indices[at..=at].to_owned())]);
    let terms = vec![entry(0, 1), entry(1, if rng.random() { 1 } else { -1 }), ((3, 1), vec![])];
    add(case, &pair, Structure::Power((indices.clone(), terms), *exponents.choose(rng).expect("six")));
}

/// A tensor over a direct sum that a binding defines by two blocks, and one that it defines as a mean.
fn add_bound(rng: &mut StdRng, case: &mut Case) {
    let [square, side, rows] = ["pp", "dp", "np"].map(|sizes| add(case, sizes, Structure::General));
    let block = |left: &str, factors: [(usize, &str); 2]| {
        (
            left.to_owned(),
            vec![((1, 2), factors.map(|(tensor, indices)| (tensor, indices.to_owned())).into())],
        )
    };
    let blocks =
        vec![block("ij", [(square, "ik"), (square, "kj")]), block("aj", [(side, "ak"), (square, "jk")])];
    add(case, "zz", Structure::Bound(blocks));
    add(case, "zp", Structure::General);
    let indices = &"ijkl"[..rng.random_range(1..=4)];
    let moment = ((1, 1), indices.chars().map(|index| (rows, format!("r{index}"))).collect());
    add(case, &"p".repeat(indices.len()), Structure::Bound(vec![(indices.into(), vec![moment])]));
}

/// The operator between two matrices, times whatever `term` was.
fn call_operator(case: &mut Case) {
    let [left, right] = [(); 2].map(|()| add(case, "pp", Structure::General));
    let operator = add(case, "pppp", Structure::Operator);
    let call = [(operator, "ABCD"), (left, "CE"), (right, "EA"), (left, "BD")];
    case.output.1[0].1.extend(call.map(|(tensor, indices)| (tensor, indices.to_owned())));
}

pub fn case(seed: u64) -> Case {
    let rng = &mut StdRng::seed_from_u64(seed);
    let sizes: &[char] = [&['p'][..], &['p'], &['p', 'q'], &['p', 'd'], &['d']].choose(rng).expect("five");
    let (has_rows, grouped) = (seed % 3 == 2, seed % 9 == 2);
    let mut case = Case {
        tensors: Vec::new(),
        sparse: Vec::new(),
        output: Default::default(),
        swap: 0,
        differentiated: false,
    };
    for _ in 0..rng.random_range(2..=4) {
        let declared = declaration(rng, sizes, &case.tensors, seed % 2 == 1);
        case.tensors.push(declared);
    }
    if has_rows {
        add_rows(rng, &mut case, sizes[0], grouped);
    }
    match seed % 10 {
        3 | 4 => add_powers(rng, &mut case, sizes[0]),
        7 if !grouped => add_bound(rng, &mut case),
        _ => {}
    }
    let usable = case.tensors.len();
    let member = grouped.then(|| add(&mut case, "gn", Structure::Member));
    for _ in 0..rng.random_range(1..=4) {
        // The later tensors are those of the seed's feature, so they are drawn more often.
        let tensor = |rng: &mut StdRng| {
            rng.random_range(0..usable).max(rng.random_range(0..usable) * (usable / 7).min(1))
        };
        let mut factors = Vec::new();
        for _ in 0..rng.random_range(1..=5) {
            let tensor = tensor(rng);
            factors.push(factor(rng, &case, tensor));
        }
        // Terms that differ in one factor have something to merge, share or pull out.
        if let Some((_, first)) = case.output.1.first().filter(|_| rng.random()) {
            factors.truncate(1);
            factors.extend(first[1..].iter().filter(|(tensor, _)| Some(*tensor) != member).cloned());
        }
        let mut term: Term =
            ((*[-3, -1, 1, 1, 2].choose(rng).expect("five"), rng.random_range(1..=3)), factors);
        for (row, _) in case.indices(&term).into_iter().filter(|&(_, size)| size == 'n') {
            term.1.extend(member.filter(|_| rng.random_bool(0.8)).map(|member| (member, format!("g{row}"))));
        }
        case.output.1.push(term);
    }
    choose_output(rng, &mut case, grouped);
    if seed % 20 == 6 {
        call_operator(&mut case);
    }
    if seed % 4 == 1 {
        let can_be_sparse = |&at: &usize| match &case.tensors[at] {
            _ if case.tensors.iter().any(|(_, structure)| *structure == Structure::Inverse(at)) => false,
            (sizes, Structure::General) => sizes.chars().any(|size| !counts_rows(size)),
            (sizes, Structure::Groups(_) | Structure::Exchange(_)) => !sizes.starts_with(counts_rows),
            _ => false,
        };
        case.sparse = (0..usable).filter(can_be_sparse).filter(|_| rng.random_bool(0.6)).collect();
    }
    case.differentiated = seed % 7 == 3 && case.tensors[0].1 != Structure::Identity;
    if case.differentiated {
        case.tensors.push(case.tensors[0].clone());
    }
    case
}

fn choose_output(rng: &mut StdRng, case: &mut Case, grouped: bool) {
    let (rows, mut open): (Vec<_>, Vec<_>) =
        case.indices(&case.output.1[0]).into_iter().partition(|&(_, size)| counts_rows(size));
    open.shuffle(rng);
    open.truncate(rng.random_range(0..=3));
    let row = rows.into_iter().find(|&(_, size)| !grouped || size == 'g').filter(|_| rng.random_bool(0.3));
    if row.is_none() && open.len() > 1 && open[0].1 == open[1].1 {
        case.swap = rng.random_range(-1..=1);
    }
    case.output.0 = row.into_iter().chain(open).map(|(index, _)| index).collect();
}
