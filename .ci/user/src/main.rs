//! A crate that knows only `pncrit`, under the strictest lints.
#![deny(warnings, missing_docs, clippy::pedantic)]
#![forbid(unsafe_code)]

use pncrit::nalgebra::DMatrix;
use pncrit::tensor::{Rows, Symmetry, Tensor, Workspace};
use pncrit::{contractions, ln_gamma, pn_model};

struct Gamma;

#[pn_model]
impl Gamma {
    fn statistics(x: f64) -> [f64; 2] {
        [x.ln(), x]
    }

    fn log_partition([a, b]: [f64; 2]) -> f64 {
        ln_gamma(a + 1.0) - (a + 1.0) * (-b).ln()
    }
}

contractions! {
    tensor K[p, p, p]: symmetric;
    pub fn skewness = K[i,j,k] * K[i,j,k];

    binding sampled {
        rows r: data;
        tensor y[data, p];
        K[i,j,k] = mean(r, y[r,i] * y[r,j] * y[r,k]);
    }
}

fn main() -> Result<(), pncrit::Error> {
    let waits: Vec<f64> = (1..500).map(|rank| -(f64::from(rank) / 500.0).ln()).collect();
    let report = pncrit::assess(&Gamma, &waits)?;
    println!("{report}");
    assert!((report.c1 - 1.0).abs() < 0.1);

    let workspace = &mut Workspace::new();
    let cube = Tensor::from_fn(&[2; 3], Symmetry::full(3), |_| 8.0)?;
    let rows = DMatrix::from_element(5, 2, 2.0);
    let dense: f64 = skewness(workspace, skewness::Inputs { K: &cube })?;
    let sampled = skewness::sampled(workspace, skewness::sampled::Inputs { data: &Rows::new(5).matrix(&rows) })?;
    assert!((dense - 512.0).abs() < 1e-9 && (sampled - 512.0).abs() < 1e-9);
    Ok(())
}
