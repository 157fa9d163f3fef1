//! Corollary 1 from rows and draws.

use pncrit::expansion::{Divergence, DrawsOptions, Sample, from_draws, plug_in};
use pncrit::nalgebra::DMatrix;
use pncrit::tensor::{Precision, Workspace};
use rand::prelude::*;
use rand_distr::Gamma;

use crate::best_seconds;

/// Seconds per call, or `None` if the workload is not one of these.
pub fn time(name: &str, sizes: &[usize]) -> Option<f64> {
    let (workspace, rng) = (&mut Workspace::new(), &mut SmallRng::seed_from_u64(1));
    Some(match (name, sizes) {
        ("corollary-draws" | "corollary-draws-f64" | "draws-with-errors", &[p, n, count]) => {
            let gamma = Gamma::new(3.0, 1.0).unwrap();
            let [mut data, draws] =
                [n, count].map(|rows| DMatrix::from_fn(rows, p, |_, _| rng.sample(gamma)));
            // The draws are to be from near the estimate.
            data.column_iter_mut().for_each(|mut column| column.add_scalar_mut(3.0 - column.mean()));
            let (data, draws) = (Sample::from_matrix(&data), Sample::from_matrix(&draws));
            let precision = if name == "corollary-draws" { Precision::Single } else { Precision::Full };
            match name {
                "draws-with-errors" => {
                    best_seconds(|| from_draws(data, draws, &DrawsOptions::default()).unwrap().c2)
                }
                _ => best_seconds(|| {
                    plug_in(workspace, data, draws, precision).unwrap().c2(Divergence::Forward)
                }),
            }
        }
        _ => return None,
    })
}
