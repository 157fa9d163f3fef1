//! The risk against the sample size, from the expansion or through measured points.

use crate::fit::Expansion;

#[derive(Clone, Debug)]
pub(super) enum Curve {
    Expansion(Expansion),
    /// Points (ln n, ln risk) that fall from left to right, joined by straight lines. Beyond them the risk is
    /// in proportion to 1/n.
    Through(Vec<[f64; 2]>),
}

impl Curve {
    /// Through the point (n, risk) that decides the answer and, if it agrees with that one, through `other`.
    pub fn through(main: [f64; 2], other: Option<[f64; 2]>) -> Self {
        let main = main.map(f64::ln);
        // Two noisy points that are close together can have any slope.
        let agrees =
            |other: &[f64; 2]| (-4.0..-0.25).contains(&((other[1] - main[1]) / (other[0] - main[0])));
        let mut points =
            Vec::from_iter(other.map(|other| other.map(f64::ln)).filter(agrees).into_iter().chain([main]));
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        Self::Through(points)
    }

    /// The size from which on the curve is at most `risk`.
    pub fn size_for(&self, risk: f64) -> f64 {
        match self {
            Self::Expansion(expansion) => expansion.size_for(risk),
            Self::Through(points) => {
                let [low, high] = [points[points.len() - 1], points[0]].map(|[size, risk]| [risk, size]);
                interpolate(low, high, risk.ln()).exp()
            }
        }
    }
}

/// Along the line between two points, and with slope −1 outside them.
fn interpolate([x0, y0]: [f64; 2], [x1, y1]: [f64; 2], x: f64) -> f64 {
    if x <= x0 {
        y0 - (x - x0)
    } else if x >= x1 {
        y1 - (x - x1)
    } else {
        y0 + (y1 - y0) * (x - x0) / (x1 - x0)
    }
}
