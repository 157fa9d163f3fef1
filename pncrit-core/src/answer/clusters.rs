//! When clusters are too few for their own spread to be believed.

use crate::fit::Estimate;

/// G comes from the clusters' scores, which sum to 0 and are fitted: each parameter takes up to one cluster's
/// worth from it. With three clusters to a parameter it keeps two thirds or more, which the interval covers.
const CLUSTERS_PER_PARAMETER: u64 = 3;
/// With fewer, the spread between clusters is too uncertain for its own standard error to hold.
const FEWEST_CLUSTERS: u64 = 20;
/// A parameter should rest on this many clusters, as a rare level should on as many rows.
const SUPPORTING_CLUSTERS: u64 = 4;

impl Estimate<'_> {
    /// The size below which no sample like this one is called sufficient, with the reason if this one is below it.
    pub(super) fn fewest_clusters(&self) -> (u64, Option<String>) {
        if self.sample.clusters().is_none() {
            return (0, None);
        }
        let (n, fewest) = (self.sample.n, FEWEST_CLUSTERS.max(CLUSTERS_PER_PARAMETER * self.p as u64));
        if n < fewest {
            let reason = format!(
                "{n} clusters are too few to show how clusters vary, so the risk may be understated. This model is \
                 not called sufficient with fewer than {fewest}."
            );
            return (fewest, Some(reason));
        }
        if self.has_unvarying_score {
            let reason = "Some parameter shows no variation between clusters, as when one cluster alone determines \
                          it. Its error is then missing from the risk, and the sample is not called sufficient.";
            return (SUPPORTING_CLUSTERS * n, Some(reason.into()));
        }
        (fewest, None)
    }
}
