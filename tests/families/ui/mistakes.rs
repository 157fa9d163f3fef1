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

fn main() {}
