use pncrit::pn_model;

struct NoPartition;

#[pn_model]
impl NoPartition {
    fn statistics(x: f64) -> f64 {
        x
    }
}

struct WrongParameters;

#[pn_model]
impl WrongParameters {
    fn statistics(x: f64) -> f64 {
        x
    }
    fn log_partition(theta: f32) -> f64 {
        theta.into()
    }
}

struct Pair {
    first: f64,
}

#[pn_model]
fn cast(x: f64) -> f64 {
    f64::from(x as f32)
}

#[pn_model]
fn stored(x: f64) -> f64 {
    Pair { first: x }.first
}

#[pn_model]
fn bits(x: f64) -> f64 {
    f64::from_bits(x.to_bits())
}

#[pn_model]
fn remainder(x: f64) -> f64 {
    x % 2.0
}

#[pn_model]
fn hidden(x: f64) -> f64 {
    dbg!(x)
}

fn plain(x: f64) -> f64 {
    x * x
}

#[pn_model]
fn calls_plain(x: f64) -> f64 {
    plain(x) + 1.0
}

#[pn_model]
fn matrix(x: f64) -> f64 {
    pncrit::nalgebra::Matrix2::new(x, 0.0, 0.0, x).determinant()
}

#[pn_model]
fn filled(x: f64) -> f64 {
    let mut vector = pncrit::nalgebra::DVector::zeros(2);
    vector[0] = x;
    vector.norm()
}

#[pn_model]
fn apply(function: impl Fn(f64) -> f64, x: f64) -> f64 {
    function(x)
}

#[pn_model]
fn passes_name(x: f64) -> f64 {
    apply(f64::exp, x)
}

fn plain_apply(function: impl Fn(f64) -> f64) -> f64 {
    function(1.0)
}

#[pn_model]
fn passes_closure_to_plain(x: f64) -> f64 {
    plain_apply(|y| x * y.exp())
}

struct PairResponse;

#[pn_model]
impl PairResponse {
    fn log_density((time, is_event): (f64, bool), rate: f64) -> f64 {
        f64::from(is_event) * rate.ln() - rate * time
    }
    fn support() -> pncrit::likelihood::Support {
        pncrit::likelihood::Support::POSITIVE
    }
}

fn main() {}
