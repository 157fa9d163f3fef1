//! The settings that only some families take.

use super::Family;

/// A choice that only some families offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// A link other than the logit.
    Link,
    /// Each trial of `cbind(successes, failures)` as a unit.
    IndependentTrials,
    /// The time up to which the divergence looks.
    Horizon,
    /// The bounds at which the response is censored.
    Bounds,
}

impl Setting {
    /// The families that take it, in words.
    pub fn families(self) -> String {
        let names = Vec::from_iter(
            Family::ALL.iter().filter(|family| family.takes(self)).map(|family| family.name()),
        );
        match &names[..] {
            [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
            _ => names.concat(),
        }
    }
}

/// What a formula was told, apart from the link, which is part of its family.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub independent_trials: bool,
    pub horizon: Option<f64>,
    pub lower: Option<f64>,
    pub upper: Option<f64>,
}

impl Settings {
    /// The name of one that is given, although the family has no use for it.
    pub fn unused_by(self, family: Family) -> Option<&'static str> {
        let given = [
            (family.link.is_some(), Setting::Link, "link"),
            (self.independent_trials, Setting::IndependentTrials, "trials"),
            (self.horizon.is_some(), Setting::Horizon, "horizon"),
            (self.lower.or(self.upper).is_some(), Setting::Bounds, "bounds"),
        ];
        given
            .into_iter()
            .find(|&(is_given, setting, _)| is_given && !family.takes(setting))
            .map(|(.., name)| name)
    }
}
