//! What must not change the answer.

use approx::assert_relative_eq;
use pncrit::calculus::ln_gamma;
use pncrit::family::*;
use pncrit::pn_model;
use pncrit::report::{Options, Report};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::support::*;

/// Resampling would add its Monte Carlo error to every comparison.
fn assess<M: Family, R: std::borrow::Borrow<M::Observation> + Sync>(
    model: &M,
    data: &[R],
) -> Result<Report, pncrit::Error> {
    assess_with(model, data, None, &Options::TWO_TERMS)
}

fn assert_same(a: &Report, b: &Report, tolerance: f64) {
    assert_relative_eq!(a.c1, b.c1, max_relative = tolerance);
    assert_relative_eq!(a.c2, b.c2, max_relative = tolerance);
    assert_relative_eq!(a.risk_se, b.risk_se, max_relative = tolerance);
}

/// The gamma family with the statistics `matrix` × (ln x, x) + `shift`.
struct MixedGamma {
    matrix: [[f64; 2]; 2],
    shift: [f64; 2],
}

#[pn_model]
impl MixedGamma {
    fn statistics(&self, x: f64) -> [f64; 2] {
        [0, 1].map(|i| self.matrix[i][0] * x.ln() + self.matrix[i][1] * x + self.shift[i])
    }
    fn log_partition(&self, theta: [f64; 2]) -> f64 {
        let [a, b] = [0, 1].map(|j| theta[0] * self.matrix[0][j] + theta[1] * self.matrix[1][j]);
        ln_gamma(a + 1.0) - (a + 1.0) * (-b).ln() + theta[0] * self.shift[0] + theta[1] * self.shift[1]
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_affine_change_of_statistics(matrix in [[-2.0..2.0, -2.0..2.0], [-2.0..2.0, -2.0..2.0]], shift in [-50.0..50.0, -50.0..50.0], seed: u64) {
        let model = MixedGamma { matrix, shift };
        prop_assume!((model.matrix[0][0] * model.matrix[1][1] - model.matrix[0][1] * model.matrix[1][0]).abs() > 0.2);
        let data = skewed(80, seed);
        assert_same(&assess(&model, &data).unwrap(), &assess(&PlainGamma, &data).unwrap(), 1e-9);
    }

    #[test]
    fn the_order_of_the_rows(n in 10_usize..700, seed: u64) {
        let mut data = skewed(n, seed);
        let before = assess(&Gamma, &data).unwrap();
        data.shuffle(&mut rand::rngs::Xoshiro256PlusPlus::seed_from_u64(seed));
        let after = assess(&Gamma, &data).unwrap();
        assert_same(&before, &after, 1e-11);
        prop_assert_eq!(before.fingerprint, after.fingerprint);
    }

    #[test]
    fn weights_in_place_of_repeated_rows(counts in prop::collection::vec(0_usize..5, 12..40), seed: u64) {
        let mut data = skewed(counts.len(), seed);
        let repeated: Vec<f64> = data.iter().zip(&counts).flat_map(|(&x, &count)| vec![x; count]).collect();
        // An absent row may hold anything.
        data.iter_mut().zip(&counts).filter(|(_, count)| **count == 0).for_each(|(x, _)| *x = f64::NAN);
        let weights: Vec<f64> = counts.iter().map(|&count| count as f64).collect();
        let weighted = assess_with(&Gamma, &data, Some(&weights), &Options::TWO_TERMS).unwrap();
        let plain = assess(&Gamma, &repeated).unwrap();
        assert_same(&weighted, &plain, 1e-10);
        assert_relative_eq!(weighted.tic.unwrap(), plain.tic.unwrap(), max_relative = 1e-11);
        prop_assert_eq!((weighted.n, weighted.fingerprint), (plain.n, plain.fingerprint));
    }
}

#[test]
fn a_huge_offset() {
    // Multiples of 1/1024 survive the offset exactly.
    let data: Vec<f64> = skewed(300, 4).iter().map(|x| (x * 1024.0).round() / 1024.0).collect();
    let moved: Vec<f64> = data.iter().map(|x| x + 1.7e12).collect();
    let (near, far) = (assess(&Normal, &data).unwrap(), assess(&Normal, &moved).unwrap());
    assert_same(&near, &far, 1e-12);
    assert_relative_eq!(near.tic.unwrap(), far.tic.unwrap(), max_relative = 1e-12);
    // A gamma distribution of huge shape is a normal one.
    assert_same(&near, &assess(&Gamma, &moved).unwrap(), 1e-9);

    let model = MultivariateNormal::new(["a", "b", "c"]);
    let rows: Vec<&[f64]> = data.chunks(3).collect();
    let sheared: Vec<[f64; 3]> =
        rows.iter().map(|x| [x[0] + 1e9, 65536.0 * x[0] + x[1], x[2] / 1048576.0]).collect();
    assert_same(&assess(&model, &rows).unwrap(), &assess(&model, &sheared).unwrap(), 1e-9);
}

#[test]
fn the_unit_and_the_start() {
    let data = skewed(200, 5);
    let reference = assess(&PlainGamma, &data).unwrap();
    for unit in [1e-30, 1e-6, 1e9, 1e30] {
        let scaled: Vec<f64> = data.iter().map(|x| x * unit).collect();
        assert_same(&assess(&PlainGamma, &scaled).unwrap(), &reference, 1e-9);
        assert_same(&assess(&Gamma, &scaled).unwrap(), &reference, 1e-11);
    }
    let fitted = fit(&PlainGamma, &data, None, Some(&[500.0, -1e-3]), &Options::TWO_TERMS).unwrap();
    assert_same(&fitted.report, &reference, 1e-11);
    assert_relative_eq!(fitted.theta[1], reference.parameters[1].estimate, max_relative = 1e-11);
}
