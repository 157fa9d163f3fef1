//! An exact fit as weighted points, from which the family nearby can be computed.

use super::Fitted;

/// A point of a finite support, or a node of a quadrature rule.
pub(crate) struct WeightedPoint {
    pub statistics: Vec<f64>,
    /// Under the fitted distribution.
    pub log_weight: f64,
    /// Whether it lies where a rule has stopped being accurate, so that it must keep no weight.
    pub is_remote: bool,
}

impl Fitted<'_> {
    /// The points, unless the fit came from draws.
    pub(crate) fn exact_points(&self) -> Option<Vec<WeightedPoint>> {
        if self.report.risk_mc_se > 0.0 || self.log_partition_se > 0.0 {
            return None;
        }
        let point = |x: &[f64], log_weight: f64, is_remote: bool| {
            let mut statistics = vec![0.0; self.theta.len()];
            self.model.write_statistics(x, &mut statistics);
            let is_finite = (log_weight + statistics.iter().sum::<f64>()).is_finite();
            is_finite.then_some(WeightedPoint { statistics, log_weight, is_remote })
        };
        let line = self.margins.first().filter(|margin| margin.levels().is_none());
        let pool = self.pool.points.chunks(self.margins.len()).zip(&self.pool.weights);
        let nodes = pool.filter_map(|(x, &weight)| point(x, weight.ln(), line.is_some() && weight < 1e-16));
        // Far beyond the nodes, these show a θ at which the density no longer falls off.
        let probes = line.into_iter().flat_map(|margin| {
            let positions = (4..24)
                .flat_map(move |step| [-1.0, 1.0].map(|sign| sign * margin.spread() * 2.0_f64.powi(step)));
            positions.filter_map(|position| {
                let x = [margin.locate(position).0];
                let log_weight = self.log_density(&x).ok().filter(|&log_density| log_density < -60.0)?;
                point(&x, log_weight, true)
            })
        });
        Some(nodes.chain(probes).collect())
    }
}
