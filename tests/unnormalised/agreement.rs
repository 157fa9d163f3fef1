//! Sums, quadrature and draws against families whose Ψ is known.

use pncrit::calculus::log_sum_exp;
use pncrit::expansion::Divergence;
use pncrit::report::Options;
use pncrit::unnormalised::*;
use pncrit::{family, pn_model};
use rand::RngExt;

use crate::support::*;

/// The ring with its Ψ, from the trace of a product of transfer matrices.
struct SolvedIsing(usize);

#[pn_model]
impl SolvedIsing {
    fn statistics(&self, spins: &[f64]) -> Vec<f64> {
        Ising(self.0).statistics_of(spins)
    }
    fn log_partition(&self, theta: &[f64]) -> f64 {
        let (fields, couplings) = theta.split_at(self.0);
        let loops = [0, 1].map(|first| {
            let mut paths = [f64::from(first == 0), f64::from(first == 1)];
            for (field, coupling) in fields.iter().zip(couplings) {
                let (down, up) = (paths[0] * (-field).exp(), paths[1] * field.exp());
                paths = [
                    down * coupling.exp() + up / coupling.exp(),
                    down / coupling.exp() + up * coupling.exp(),
                ];
            }
            paths[first].ln()
        });
        log_sum_exp(&loops)
    }
}

impl Ising {
    fn statistics_of(&self, spins: &[f64]) -> Vec<f64> {
        family::Statistics::statistics(self, spins).into_iter().collect()
    }
}

#[test]
fn twelve_spins() {
    let data = spins(12, 600);
    let known = family::assess(&SolvedIsing(12), &data).unwrap();
    assert_same(&assess(&Ising(12), &data).unwrap(), &known, 1e-9);
    assert_within_errors(&sampled(&Ising(12), &data, 1).unwrap().report, &known);
}

#[test]
fn too_many_spins_to_sum() {
    let data = spins(24, 1500);
    assert_within_errors(
        &sampled(&Ising(24), &data, 1).unwrap().report,
        &family::assess(&SolvedIsing(24), &data).unwrap(),
    );
}

#[test]
fn gamma_with_psi_withheld() {
    for (shape, scale) in [(3.0, 0.7), (0.4, 1.0), (40.0, 25.0)] {
        let data = draw(rand_distr::Gamma::new(shape, scale).unwrap(), 200, 2);
        let known = family::assess(&family::Gamma, &data).unwrap();
        assert_same(&assess(&GammaWithoutPsi, &data).unwrap(), &known, 1e-9);
        assert_within_errors(&sampled(&GammaWithoutPsi, &data, 2).unwrap().report, &known);
    }
}

#[test]
fn counts_in_either_direction() {
    let data = draw(rand_distr::Poisson::new(6.0).unwrap(), 100, 3);
    let model = polynomial(&[Margin::Poisson { mean: 1.0 }], &[&[0]]);
    let rows: Vec<&[f64]> = data.chunks(1).collect();
    assert_within_errors(
        &sampled(&model, &rows, 3).unwrap().report,
        &family::assess(&family::Poisson, &data).unwrap(),
    );
    let options = Options { divergence: Some(Divergence::Reverse), ..Options::TWO_TERMS };
    let exact = fit(&model, &rows, None, &Sampling::default(), &options).unwrap();
    assert_same(&exact.report, &family::assess_with(&family::Poisson, &data, None, &options).unwrap(), 1e-9);
}

#[test]
fn timestamps() {
    let data: Vec<f64> = normals(300, 4).iter().map(|z| 1.7e9 + 20.0 * z).collect();
    let model = polynomial(&[Margin::matched("t", &data).unwrap()], &[&[0], &[0, 0]]);
    let rows: Vec<&[f64]> = data.chunks(1).collect();
    assert_same(&assess(&model, &rows).unwrap(), &family::assess(&family::Normal, &data).unwrap(), 1e-6);
}

#[test]
fn a_narrow_ridge_far_from_the_reference() {
    let rows: Vec<[f64; 2]> =
        normals(800, 5).chunks(2).map(|z| [4.0 + 2.0 * z[0], z[0] + 0.05 * z[1]]).collect();
    let model = polynomial(&[STANDARD, STANDARD], &[&[0], &[1], &[0, 0], &[0, 1], &[1, 1]]);
    let known = family::assess(&family::MultivariateNormal::new(["x", "y"]), &rows).unwrap();
    assert_within_errors(&sampled(&model, &rows, 5).unwrap().report, &known);
}

#[test]
fn an_estimate_next_to_the_edge_of_the_parameter_space() {
    // A positive coefficient of x⁴ cannot be normalised, and the search starts from 0.
    let data = draw(rand_distr::Beta::new(2.0, 3.0).unwrap(), 400, 6);
    let rows: Vec<[f64; 1]> = data.iter().map(|x| [8.0 * x - 2.0]).collect();
    let model = polynomial(&[STANDARD], &[&[0], &[0, 0], &[0, 0, 0], &[0, 0, 0, 0]]);
    assert_within_errors(&sampled(&model, &rows, 6).unwrap().report, &assess(&model, &rows).unwrap());
}

#[test]
fn a_spline_with_a_kink() {
    struct Laplace;
    #[pn_model]
    impl Laplace {
        fn statistics(x: f64) -> f64 {
            (x - 0.3).abs()
        }
        fn reference() -> [Margin; 1] {
            [Margin::uniform(-60.0, 50.0)]
        }
    }
    let data = normals(200, 7);
    let distances: Vec<f64> = data.iter().map(|x| (x - 0.3).abs()).collect();
    let (found, known) =
        (assess(&Laplace, &data).unwrap(), family::assess(&family::Exponential, &distances).unwrap());
    approx::assert_relative_eq!([found.c1, found.c2][..], [known.c1, known.c2][..], max_relative = 1e-7);
}

#[test]
fn a_sampler_of_ones_own() {
    let data = draw(rand_distr::Gamma::new(3.0, 0.7).unwrap(), 200, 8);
    let sampler = |theta: &[f64], x: &mut [f64], generator: &mut Random| {
        x[0] = generator.sample(rand_distr::Gamma::new(theta[0] + 1.0, (1.0 - theta[1]).recip()).unwrap());
    };
    let sampling = Sampling { sampler: Some(&sampler), precision: 0.01, ..Sampling::default() };
    let fitted = fit(&GammaWithoutPsi, &data, None, &sampling, &Options::TWO_TERMS).unwrap();
    assert_within_errors(&fitted.report, &family::assess(&family::Gamma, &data).unwrap());
}

#[test]
fn the_seed_alone_fixes_the_result() {
    let data = spins(5, 200);
    let on = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| sampled(&Ising(5), &data, seed).unwrap().report)
    };
    assert_eq!(on(1, 1), on(3, 1));
    assert_ne!(on(1, 1), on(1, 2));
}

#[test]
fn draws_from_elsewhere() {
    let data = draw(rand_distr::Gamma::new(3.0, 0.7).unwrap(), 300, 9);
    let known = family::assess(&family::Gamma, &data).unwrap();
    let (shape, rate) = (known.parameters[0].estimate, known.parameters[1].estimate);
    let draws = draw(rand_distr::Gamma::new(shape + 0.1, rate.recip()).unwrap(), 100_000, 10);
    let statistics = |x: &[f64]| {
        pncrit::nalgebra::DMatrix::from_fn(x.len(), 3, |row, j| [x[row], 2.0 * x[row] + 1.0, x[row].ln()][j])
    };
    let report =
        assess_draws(&["x", "twice", "ln x"], &statistics(&data), &statistics(&draws), &Options::TWO_TERMS)
            .unwrap();
    assert!((report.risk - known.risk).abs() < 4.0 * report.risk_mc_se, "{report}\n{known}");
    assert!(report.p == 2 && report.warnings[0].starts_with("twice was dropped"));
    approx::assert_relative_eq!(report.influence.variance, known.influence.variance, max_relative = 0.15);
    approx::assert_relative_eq!(report.parameters[1].estimate, -0.1, epsilon = 0.05);
    approx::assert_relative_eq!(
        report.parameters[1].robust_se,
        known.parameters[0].robust_se,
        max_relative = 0.03
    );
}
