//! What a package asks for. Settings have the names of the command line's options.

use pncrit::formula::Setting;
use pncrit::formula::{Family, Formula, Maxent, Memory};
use pncrit::likelihood::Link;
use pncrit::report::Plan;
use pncrit::report::Threshold;
use pncrit::{Divergence, Options};
use serde::Deserialize;

use crate::Failure;
use crate::columns::Description;

/// One call of a package.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub(crate) command: Command,
    #[serde(default)]
    pub(crate) models: Vec<Model>,
    #[serde(default)]
    pub(crate) settings: Settings,
    /// The names of all the caller's columns, where only some are passed.
    pub(crate) header: Option<Vec<String>>,
    #[serde(default)]
    pub(crate) columns: Vec<Description>,
    /// The number by which the caller knows the first row.
    #[serde(default)]
    pub(crate) first_row: u64,
    /// The rows that the caller has already left out for missing values.
    #[serde(default)]
    pub(crate) rows_dropped: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Command {
    /// Lists the columns of the header that the models need, each with whether it is declared categorical.
    Select,
    Check {
        first_order: bool,
        terms: bool,
    },
    Compare,
    Bins {
        bins: Option<usize>,
        range: Option<(f64, f64)>,
        equal_counts: bool,
    },
    Plan(Plan),
    Draws,
    /// Runs a range of replicates, and gives what `pncrit simulate --save` writes.
    Simulate {
        n: Vec<usize>,
        first_replicate: u64,
        replicates: u64,
    },
    /// Joins the answers of `Simulate`.
    Merge(Vec<String>),
    /// Draws a report, given as JSON, and prints it with its estimates. Most callers never ask.
    Show(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    family: String,
    formula: String,
    /// The caller's own formula, if `formula` only lists the columns that the caller made of it.
    label: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    alpha: Option<f64>,
    sharp: bool,
    divergence: Option<Divergence>,
    resampling: Option<bool>,
    seed: Option<u64>,
    memory: Option<f64>,
    frequency_weights: Option<String>,
    sampling_weights: Option<String>,
    cluster: Option<String>,
    link: Option<String>,
    independent_trials: bool,
    horizon: Option<f64>,
    lower: Option<f64>,
    upper: Option<f64>,
    discrete: Vec<String>,
    prune: Option<f64>,
    precision: Option<f64>,
}

impl Model {
    /// What a report calls the model, once it is parsed as `formula`.
    pub fn name(&self, formula: &Formula) -> String {
        self.label
            .as_ref()
            .map_or_else(|| formula.to_string(), |label| format!("{}: {label}", formula.family()))
    }

    /// Gives a report the caller's names for the model and for the columns that the caller made.
    pub fn rename<Term>(&self, formula: &Formula, report: &mut pncrit::Report<Term>) {
        if self.label.is_some() {
            report.model = self.name(formula);
            report.parameters.iter_mut().for_each(|parameter| parameter.name.retain(|c| c != '`'));
        }
    }
}

impl Settings {
    pub fn options(&self) -> Options {
        let usual = Options::default();
        Options {
            alpha: self.alpha.unwrap_or(usual.alpha),
            threshold: if self.sharp { Threshold::Sharp } else { Threshold::Pinsker },
            divergence: self.divergence,
            resample: self.resampling.unwrap_or(usual.resample),
            seed: self.seed.unwrap_or(usual.seed),
            ..usual
        }
    }

    pub fn memory(&self) -> Memory {
        self.memory.map_or_else(Memory::default, |gib| Memory { gib })
    }

    /// The `models` with these settings, and with what `maxent` has of a reference and of progress.
    pub fn formulas(&self, models: &[Model], maxent: Maxent) -> Result<Vec<Formula>, Failure> {
        let formulas = models.iter().map(|model| Formula::new(&model.formula, &model.family));
        let formulas = formulas.collect::<Result<Vec<_>, _>>()?;
        let families = Vec::from_iter(formulas.iter().map(Formula::family));
        let asks_maxent = maxent.reference.is_some() || !self.discrete.is_empty() || self.prune.is_some();
        if asks_maxent && !families.iter().any(|family| family.is_maxent()) {
            return Err(Failure::usage("reference, discrete and prune are for the maxent family"));
        }
        if [self.prune, self.precision].into_iter().flatten().any(|share| share <= 0.0 || share > 1.0) {
            return Err(Failure::usage("prune and precision must be above 0 and at most 1"));
        }
        let precision = self.precision.unwrap_or(maxent.precision);
        let maxent = Maxent { discrete: self.discrete.clone(), prune: self.prune, precision, ..maxent };
        let apply = |formula: Formula| {
            let formula = if formula.family().is_maxent() { formula.maxent(maxent.clone()) } else { formula };
            self.for_regression(self.with_units(formula.memory(self.memory())), &families)
        };
        formulas.into_iter().map(apply).collect()
    }

    fn with_units(&self, formula: Formula) -> Formula {
        let formula = self.sampling_weights.iter().fold(formula, Formula::sampling_weights);
        let formula = self.cluster.iter().fold(formula, Formula::cluster);
        self.frequency_weights.iter().fold(formula, Formula::frequency_weights)
    }

    /// Each setting goes to the `families` that take it. If none does it goes to all, and the library refuses it.
    fn for_regression(&self, mut formula: Formula, families: &[Family]) -> Result<Formula, Failure> {
        let family = formula.family();
        let gets = |setting| family.takes(setting) || !families.iter().any(|other| other.takes(setting));
        if let Some(name) = self.link.as_ref().filter(|_| gets(Setting::Link) && family.link().is_none()) {
            let link = Link::ALL.into_iter().find(|link| link.name() == name);
            let unknown =
                || Failure::usage(format!("there is no link '{name}', only logit, probit and cloglog"));
            formula = formula.link(link.ok_or_else(unknown)?);
        }
        if self.independent_trials && gets(Setting::IndependentTrials) {
            formula = formula.independent_trials();
        }
        if let Some(horizon) = self.horizon.filter(|_| gets(Setting::Horizon)) {
            formula = formula.horizon(horizon);
        }
        if gets(Setting::Bounds) {
            formula = formula.censored(self.lower, self.upper);
        }
        Ok(formula)
    }
}
