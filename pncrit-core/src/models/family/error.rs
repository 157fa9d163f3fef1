//! Why a family, a table or a histogram could not be fitted.

/// Why an exponential family, a table or a histogram could not be fitted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum FamilyError {
    /// The parameters are not identified.
    #[error("{name} is redundant: it is constant, or a linear function of those before it; remove it")]
    Redundant {
        /// The statistic or variable.
        name: String,
    },
    /// The likelihood has no maximum, or none that rounding leaves distinguishable from infinity.
    #[error(
        "there is no finite maximum likelihood estimate: the data's mean of {} is on the edge of what \
         the model can reach, or within rounding error of it (if the data have a large offset, centre them)",
        statistics.join(" and ")
    )]
    NoEstimate {
        /// The statistics whose parameters run off.
        statistics: Vec<String>,
    },
    /// Newton's method has nowhere to begin.
    #[error(
        "no starting point was found at which the log-partition is finite and convex: check it, or give \
         the model a `fn start`"
    )]
    NoStart,
    /// The θ that the caller gave is not a member of the family.
    #[error("the θ given is outside the domain of the log-partition")]
    OutsideDomain,
    /// The quadratic family's Hessian is not a covariance matrix.
    #[error("the Hessian of a quadratic family must be symmetric and positive definite")]
    NotACovariance,
    /// The model has nothing to estimate.
    #[error("the model has no statistics")]
    NoStatistics,
    /// No histogram with at least two bins passes.
    #[error("no histogram of these {n} values meets the criterion with every bin occupied{}", advice(gap))]
    NoHistogram {
        /// The number of values.
        n: u64,
        /// The ends of a gap between the values that takes up most of their range.
        gap: Option<(f64, f64)>,
    },
    /// A value is in no bin.
    #[error("row {row} ({value}) is outside the histogram's range, {low} to {high}")]
    OutsideRange {
        /// The first such row.
        row: usize,
        /// Its value.
        value: f64,
        /// The lower end of the range.
        low: f64,
        /// The upper end of the range.
        high: f64,
    },
    /// Pooling the ends cannot make the table pass.
    #[error("no pooling of the end categories lets these {n} observations meet the criterion")]
    NoPooling {
        /// The number of observations.
        n: u64,
    },
}

fn advice(gap: &Option<(f64, f64)>) -> String {
    let advise = |(low, high)| {
        format!(": none lies between {low:?} and {high:?}, so use equal counts or remove the outliers")
    };
    gap.map(advise).unwrap_or_default()
}
