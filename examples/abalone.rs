//! The paper's abalone example: are 4,177 shells enough for a table of sex by rings?
//!
//! The table is a multinomial with 62 free cells. Its cumulants go through the generated
//! Corollary 1 as dense tensors, and the result is set beside the multinomial's closed forms.

use pncrit::Divergence;
use pncrit::expansion::corollary1;
use pncrit::report::{Criterion, Threshold};
use pncrit::tensor::{Symmetry, Tensor, Workspace};

/// Table 1 of Sheena (arXiv 2105.08947): females, infants and males by their number of rings, from
/// the data of Nash, Sellers, Talbot, Cawthorn and Ford (1994).
const TABLE: &str = include_str!("abalone.csv");

/// The joint cumulant of the indicators of some cells, from the recursion of moments on cumulants.
fn cumulant(shares: &[f64], cells: &[usize]) -> f64 {
    let moment =
        |cells: &[usize]| if cells.iter().all(|&cell| cell == cells[0]) { shares[cells[0]] } else { 0.0 };
    let others = &cells[1..];
    // Each proper subset of the others joins the first cell, and the rest stay a moment.
    let lower = (0..(1 << others.len()) - 1).map(|subset: usize| {
        let (mut with, mut without, mut sizes) = ([cells[0]; 4], [0; 4], (1, 0));
        for (at, &cell) in others.iter().enumerate() {
            if subset >> at & 1 == 1 {
                with[sizes.0] = cell;
                sizes.0 += 1;
            } else {
                without[sizes.1] = cell;
                sizes.1 += 1;
            }
        }
        match moment(&without[..sizes.1]) {
            0.0 => 0.0,
            rest => rest * cumulant(shares, &with[..sizes.0]),
        }
    });
    moment(cells) - lower.sum::<f64>()
}

fn main() -> Result<(), pncrit::Error> {
    let counts: Vec<f64> = TABLE.lines().filter_map(|line| line.rsplit(',').next()?.parse().ok()).collect();
    let n: f64 = counts.iter().sum();
    // The baseline cell is the largest, which keeps the covariance well conditioned.
    let mut shares: Vec<f64> = counts.iter().map(|count| count / n).collect();
    shares.sort_by(f64::total_cmp);
    let p = shares.len() - 1;
    let tensor =
        |order| Tensor::from_fn(&vec![p; order], Symmetry::full(order), |cells| cumulant(&shares, cells));
    let (second, third, fourth) = (tensor(2)?, tensor(3)?, tensor(4)?);

    // A multinomial fits its own table exactly, so the data's cumulants are the model's.
    let inputs = corollary1::terms::Inputs { G: &second, Gt: &second, K3: &third, K3s: &third, K4s: &fourth };
    let terms = corollary1::terms(&mut Workspace::new(), inputs)?;

    let m: f64 = shares.iter().map(|share| share.recip()).sum();
    let closed_forms = [
        (Divergence::Forward, (5.0 * m - 6.0 * p as f64 - 5.0) / 12.0),
        (Divergence::Reverse, (m - 1.0) / 12.0),
    ];
    println!("Abalone by sex and rings: n = {n}, p = {p}, c1 = {:.9}\n", terms.c1);
    println!("divergence              c2     closed form      risk  n for α = 0.05  n for α = 0.01");
    for (divergence, closed_form) in closed_forms {
        let c2 = terms.c2(divergence);
        let risk = terms.c1 / n + c2 / (n * n);
        let required = |alpha| {
            Criterion::new(alpha, Threshold::default()).map(|criterion| criterion.required_n(terms.c1, c2))
        };
        let (loose, strict) = (required(0.05)?, required(0.01)?);
        println!("{divergence:10} {c2:15.8} {closed_form:15.8}  {risk:.6} {loose:15} {strict:15}");
        assert!((c2 / closed_form - 1.0).abs() < 1e-9, "Corollary 1 and the closed form disagree");
    }
    Ok(())
}

#[test]
fn agrees_with_the_closed_forms() {
    main().unwrap();
}
