//! The rule for one panel: Gauss–Legendre on an interval, and its counterpart on a run of integers.

use std::sync::OnceLock;

use nalgebra::{DMatrix, SymmetricEigen};

pub(super) const NODES: usize = 24;

/// Runs shorter than this are summed term by term. From here on the rounded nodes are distinct.
pub(super) const SHORTEST_RUN: u64 = 128;

/// Interpolation at `NODES` points by orthonormal polynomials.
pub(super) struct Rule {
    /// Fractions of an interval, or offsets into a run.
    pub nodes: [f64; NODES],
    /// These give the interpolant's mean over the panel.
    pub weights: [f64; NODES],
    /// These give its two highest coefficients, which are small if the panel is resolved.
    pub highest: [[f64; NODES]; 2],
    /// These give its values at the two ends of the panel.
    pub ends: [[f64; NODES]; 2],
}

impl Rule {
    pub fn interval() -> &'static Self {
        static RULE: OnceLock<Rule> = OnceLock::new();
        RULE.get_or_init(|| {
            let jacobi = |i: usize, j: usize| {
                if i.abs_diff(j) == 1 { recurrence(i.max(j), f64::INFINITY) } else { 0.0 }
            };
            let mut roots: Vec<f64> = SymmetricEigen::new(DMatrix::from_fn(NODES, NODES, jacobi))
                .eigenvalues
                .iter()
                .copied()
                .collect();
            roots.sort_by(f64::total_cmp);
            Self::through(std::array::from_fn(|j| 0.5 + roots[j]), |node| node - 0.5, f64::INFINITY)
        })
    }

    /// The rule for a run whose length is a power of two, at least `SHORTEST_RUN`.
    pub fn run(length: u64) -> &'static Self {
        static RULES: [OnceLock<Rule>; 64] = [const { OnceLock::new() }; 64];
        RULES[length.ilog2() as usize].get_or_init(|| {
            let length = length as f64;
            let nodes = Self::interval().nodes.map(|fraction| (fraction * length).floor());
            Self::through(nodes, |node| (node + 0.5) / length - 0.5, length)
        })
    }

    fn through(nodes: [f64; NODES], centred: impl Fn(f64) -> f64, points: f64) -> Self {
        let mut polynomials = DMatrix::zeros(NODES, NODES);
        for (j, &node) in nodes.iter().enumerate() {
            let (mut previous, mut current) = (0.0, 1.0);
            for degree in 0..NODES {
                polynomials[(j, degree)] = current;
                let next = centred(node) * current - recurrence(degree, points) * previous;
                (previous, current) = (current, next / recurrence(degree + 1, points));
            }
        }
        let coefficients = polynomials.try_inverse().expect("the nodes are distinct");
        let row = |degree: usize| std::array::from_fn(|j| coefficients[(degree, j)]);
        let lagrange = |end: f64, j: usize| {
            let others = nodes.iter().filter(|&&node| node != nodes[j]);
            others.map(|&node| (end - centred(node)) / (centred(nodes[j]) - centred(node))).product()
        };
        let ends = [-0.5, 0.5].map(|end| std::array::from_fn(|j| lagrange(end, j)));
        Self { nodes, weights: row(0), highest: [row(NODES - 2), row(NODES - 1)], ends }
    }
}

/// The three-term coefficient of the polynomials that are orthonormal on equally spaced points in
/// a unit interval: Gram's, or Legendre's for infinitely many points.
fn recurrence(degree: usize, points: f64) -> f64 {
    let k = degree as f64;
    (k * k * (1.0 - (k / points).powi(2)) / (4.0 * (4.0 * k * k - 1.0))).abs().sqrt()
}
