//! Why a model without a normalising constant got no verdict.

/// Why a model without a normalising constant got no verdict.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum UnnormalisedError {
    /// A margin is not a probability distribution.
    #[error("the reference measure of {name} is not a distribution: {requirement}")]
    InvalidMargin {
        /// The coordinate.
        name: String,
        /// What its parameters must satisfy.
        requirement: &'static str,
    },
    /// The reference measure gives a value no probability.
    #[error("{name} is {value} in row {row}, but the reference measure allows only {support}")]
    OutsideReference {
        /// The coordinate.
        name: String,
        /// The first such row.
        row: usize,
        /// The value.
        value: f64,
        /// The values allowed.
        support: String,
    },
    /// A term or a request names a coordinate that does not exist or is of the wrong kind.
    #[error("coordinate {index} is not {requirement}")]
    InvalidCoordinate {
        /// The coordinate.
        index: usize,
        /// What it has to be.
        requirement: &'static str,
    },
    /// A statistic cannot be evaluated everywhere.
    #[error("{name} is not finite at {point:?}, which the reference measure allows")]
    UndefinedStatistic {
        /// The statistic.
        name: String,
        /// Where it fails.
        point: Vec<f64>,
    },
    /// A user's sampler left the support.
    #[error("the sampler drew {point:?}, which is outside the reference measure's support")]
    InvalidDraw {
        /// The draw.
        point: Vec<f64>,
    },
    /// The density that matches the data has no finite integral.
    #[error(
        "the model is degenerate: the density that matches the data cannot be normalised; bound the \
         coordinates, or add a statistic that controls the tails"
    )]
    NotNormalisable,
    /// The search did not reach the estimate.
    #[error(
        "the fit did not converge: the model's mean of {statistic} is still {distance:.2} standard \
         deviations from the data's; the model may be degenerate, or have no finite estimate"
    )]
    NoConvergence {
        /// The statistic furthest off.
        statistic: String,
        /// How far off it is.
        distance: f64,
    },
    /// Independent chains do not agree.
    #[error(
        "the chains mix poorly: they disagree about {statistic}, so the model probably has separate modes; \
         simplify it, or supply a sampler that moves between them"
    )]
    PoorMixing {
        /// The statistic on which they differ most.
        statistic: String,
    },
    /// The fitted density has mass that the draws missed.
    #[error(
        "the fitted model has a distant mode near {point:.4?}, which the draws missed: it is nearly degenerate"
    )]
    DistantMode {
        /// A point in the mode.
        point: Vec<f64>,
    },
}
