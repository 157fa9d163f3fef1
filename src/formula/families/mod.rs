//! The families by name, each of which hands a formula's columns to the engine in its own form.

mod maxent;
mod multinomial;
mod multivariate;
mod regression;
mod responses;
mod settings;
mod statistics;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

pub use maxent::Maxent;
pub use settings::{Setting, Settings};

use self::Measure::{Censored, Continuous, Discrete, Mixed};
use super::design::{Categories, Evaluator, Response};
use super::language::{Expr, Mistake, Terms};
use super::units::UnitColumns;
use super::wording::{nearest, quoted};
use super::{Column, Error, Formula};
use crate::likelihood::{
    Beta, Gamma, Link, LogLogistic, LogNormal, NegativeBinomial, Normal, Poisson, Weibull,
    ZeroInflatedNegativeBinomial, ZeroInflatedPoisson,
};
use crate::{Estimate, Request, Then, Units};

/// Every family. The command line's names and help, and the checks of `compare`, follow from here.
#[rustfmt::skip]
const FAMILIES: &[Family] = &[
    regression(&["normal", "gaussian"], Continuous, "Linear mean, one variance", |job| job.of_numbers(Normal)),
    regression(&["gamma"], Continuous, "Log link, one shape", |job| job.of_numbers(Gamma)),
    regression(&["beta"], Continuous, "Logit link, one precision", |job| job.of_numbers(Beta)),
    regression(&["poisson"], Discrete, "Counts, with a log link", |job| job.of_numbers(Poisson)),
    regression(&["negative-binomial", "negbin"], Discrete, "Counts with variance μ + μ²/k", |job| job.of_numbers(NegativeBinomial)),
    regression(&["zero-inflated-poisson", "zip"], Discrete, "Counts with extra zeros, which z models: 'y ~ x | z'", |job| job.of_inflated_counts(ZeroInflatedPoisson)),
    regression(&["zero-inflated-negative-binomial", "zinb"], Discrete, "The same, overdispersed", |job| job.of_inflated_counts(ZeroInflatedNegativeBinomial)),
    regression(&["logistic"], Discrete, "A response that is 0 or 1, or has two levels", |job| job.of_trials()).taking(OF_TRIALS),
    regression(&["binomial"], Discrete, "Successes and failures: 'cbind(yes, no) ~ x'", |job| job.of_trials()).taking(OF_TRIALS),
    regression(&["ordinal"], Discrete, "Ranked levels, with proportional odds", |job| job.of_ranks()).taking(&[Setting::Link]),
    regression(&["categorical"], Discrete, "Classes with no order: the multinomial logit", |job| job.of_classes()),
    regression(&["weibull"], Continuous, "Times, which may be censored: 'Surv(time, event) ~ x'", |job| job.of_times(|horizon| Weibull { horizon })).taking(&[Setting::Horizon]),
    regression(&["lognormal", "log-normal"], Continuous, "The same, with normal log times", |job| job.of_times(|horizon| LogNormal { horizon })).taking(&[Setting::Horizon]),
    regression(&["loglogistic", "log-logistic"], Continuous, "The same, with logistic log times", |job| job.of_times(|horizon| LogLogistic { horizon })).taking(&[Setting::Horizon]),
    regression(&["tobit"], Censored, "Linear mean, censored at known bounds", |job| job.of_bounded_numbers()).taking(&[Setting::Bounds]),
    family(Form::Table, &["multinomial"], Discrete, "One cell for each observed combination: '~ a + b' or 'count ~ a + b'", multinomial::prepare),
    family(Form::Variables, &["mvnormal"], Continuous, "Mean and full covariance: '~ a + b + c'", multivariate::prepare),
    family(Form::Statistics, &["maxent"], Mixed, "The terms are the statistics: '~ a + b + a:b + I(a^2)'", maxent::prepare),
];

const OF_TRIALS: &[Setting] = &[Setting::Link, Setting::IndependentTrials];

/// Models that people ask for, and what to use instead.
const NOT_OFFERED: [(&[&str], &str); 3] = [
    (
        &["cox", "coxph", "cph", "phreg"],
        ": a Cox model leaves the baseline hazard free, so it has no distribution to take a divergence from. Use \
         weibull with 'Surv(time, event) ~ x', which also has proportional hazards",
    ),
    (
        &["mixed", "lmer", "glmer", "lme", "lmm", "glmm", "mixedlm", "multilevel", "gee"],
        ": random effects are not supported. Fit the fixed terms with the response's own family, and give the \
         groups to --cluster",
    ),
    (
        &["probit", "cloglog"],
        ": that is a link. Use the logistic family with --link, or as in logistic(probit)",
    ),
];

/// A built-in kind of model. It parses from its name, with any link in brackets as in `ordinal(probit)`,
/// and prints as that.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    form: Form,
    names: &'static [&'static str],
    measure: Measure,
    summary: &'static str,
    prepare: Prepare,
    settings: &'static [Setting],
    pub(super) link: Option<Link>,
}

/// What a family's formula lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// `y ~ x`: a response, given predictors.
    Regression,
    /// `~ a + b` or `count ~ a + b`: the categories that a table crosses.
    Table,
    /// `~ a + b`: numeric variables.
    Variables,
    /// `~ a + a:b`: statistics of the columns.
    Statistics,
}

/// What a family's likelihood is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// A probability.
    Discrete,
    /// A density.
    Continuous,
    /// A density, but a probability at a bound that the response does not show.
    Censored,
    /// Either, depending on the column or the row.
    Mixed,
}

type Prepare = for<'a> fn(Job<'a>) -> Result<Box<dyn Prepared + 'a>, Error>;

const fn family(
    form: Form,
    names: &'static [&'static str],
    measure: Measure,
    summary: &'static str,
    prepare: Prepare,
) -> Family {
    Family { form, names, measure, summary, prepare, settings: &[], link: None }
}

const fn regression(
    names: &'static [&'static str],
    measure: Measure,
    summary: &'static str,
    prepare: Prepare,
) -> Family {
    family(Form::Regression, names, measure, summary, prepare)
}

/// A model with its data in the form that the engine takes.
pub trait Prepared {
    /// As [`Model::estimate`](crate::Model::estimate). The units are the job's, and not the request's.
    fn estimate(&mut self, request: &Request<'_>, then: Then<'_>) -> Result<(), Error>;
}

/// Puts `warnings` about how the data were taken before the estimate's own.
fn warning<'a>(
    warnings: &'a [String],
    then: Then<'a>,
) -> impl FnMut(Estimate<'_>) -> Result<(), crate::Error> {
    move |mut estimate| {
        estimate.warnings.splice(0..0, warnings.iter().cloned());
        then(estimate)
    }
}

/// A formula, its terms and the complete rows: all that a family is given.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub formula: &'a Formula,
    pub terms: &'a Terms,
    pub evaluator: Evaluator<'a>,
    pub unit_columns: &'a UnitColumns<'a>,
    pub has_second_order: bool,
    pub seed: u64,
}

/// The columns whose values a likelihood is of, and any count that the formula gives each row.
type Observed<'a> = (Vec<Column<'a>>, Option<Cow<'a, [f64]>>);

impl<'a> Job<'a> {
    /// Puts the data in the form that the family takes.
    pub fn prepare(self) -> Result<Box<dyn Prepared + 'a>, Error> {
        (self.formula.family.prepare)(self)
    }

    /// How the complete rows count.
    fn units(self) -> Units<'a> {
        self.unit_columns.units()
    }

    /// The number of rows that have any weight.
    fn present_rows(self) -> u64 {
        (0..self.evaluator.table.rows()).filter(|&row| self.unit_columns.is_present(row)).count() as u64
    }

    /// The value of what stands left of `~`.
    pub fn response(self) -> Result<Response<'a>, Mistake> {
        Response::new(self.left_side()?, self.evaluator)
    }

    /// What the model describes.
    pub fn observed(self) -> Result<Observed<'a>, Error> {
        let Self { terms, evaluator, .. } = self;
        let columns: Result<_, Mistake> = match self.formula.family.form {
            Form::Regression => return Ok((self.response()?.into_columns(), None)),
            Form::Table | Form::Variables => terms.used().map(|expr| evaluator.value(expr)).collect(),
            Form::Statistics => {
                terms.columns().into_iter().map(|name| evaluator.value(&Expr::column(name))).collect()
            }
        };
        Ok((columns?, terms.response.as_ref().map(|expr| evaluator.counts(expr)).transpose()?))
    }

    fn left_side(self) -> Result<&'a Expr, Mistake> {
        self.terms.response.as_ref().ok_or_else(|| needs_response(self.formula.family))
    }

    /// Refuses a job that holds too many `numbers` beside the table.
    fn admit(self, numbers: f64, job: impl FnOnce() -> String) -> Result<(), Error> {
        Ok(self.formula.memory.admit(self.evaluator.table.size() + numbers, job)?)
    }
}

fn needs_response(family: Family) -> Mistake {
    Mistake::at(&(0..0), format!("the {family} family needs a response, as in 'y ~ x' or 'y ~ 1'"))
}

impl Family {
    /// Every family.
    pub const ALL: &[Self] = FAMILIES;

    /// Its name.
    pub fn name(self) -> &'static str {
        self.names[0]
    }

    /// The other names that it answers to.
    pub fn aliases(self) -> &'static [&'static str] {
        &self.names[1..]
    }

    /// One line that says what it is.
    pub fn summary(self) -> &'static str {
        self.summary
    }

    /// Whether it models a response given predictors.
    pub fn is_regression(self) -> bool {
        self.form == Form::Regression
    }

    /// Whether it uses the settings in [`Maxent`].
    pub fn is_maxent(self) -> bool {
        self.form == Form::Statistics
    }

    /// Whether it has a use for this setting.
    pub fn takes(self, setting: Setting) -> bool {
        self.settings.contains(&setting)
    }

    /// The link that was chosen, if any.
    pub fn link(self) -> Option<Link> {
        self.link
    }

    const fn taking(self, settings: &'static [Setting]) -> Self {
        Self { settings, ..self }
    }

    pub(super) fn measure(self) -> Measure {
        self.measure
    }

    pub(super) fn categories(self) -> Categories {
        if self.form == Form::Table { Categories::AllTerms } else { Categories::Declared }
    }

    /// Refuses terms and settings that the family has no use for.
    pub(super) fn check(self, terms: &Terms, settings: Settings) -> Result<(), Error> {
        let unsupported = |what| Error::Unsupported { family: self.name(), what };
        let mistake =
            |span, message: &str| Err(Mistake::at(span, format!("the {self} family {message}")).into());
        if let Some(setting) = settings.unused_by(self) {
            return Err(unsupported(setting));
        }
        match (&terms.response, terms.offsets.first(), &terms.second_part) {
            (None, ..) if self.is_regression() => Err(needs_response(self).into()),
            _ if self.is_regression() => Ok(()),

            (Some(response), ..) if self.form != Form::Table => {
                mistake(&response.span, "has no response; write '~ a + b'")
            }
            (_, Some(offset), _) => mistake(&offset.span, "takes no offset"),
            (.., Some(second)) => mistake(&second.span, "takes no terms after '|'"),
            _ if terms.terms.is_empty() => mistake(&terms.span, "needs at least one column, as in '~ a + b'"),
            _ => Ok(()),
        }
    }
}

impl FromStr for Family {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        if let Some((name, link)) = name.strip_suffix(')').and_then(|name| name.split_once('(')) {
            let (family, link) = (name.trim().parse::<Self>()?, link.rsplit('=').next().unwrap_or(link));
            let link = link.trim().trim_matches(['"', '\'']);
            return match Link::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(link)) {
                _ if !family.takes(Setting::Link) => {
                    Err(Error::Unsupported { family: family.name(), what: "link" })
                }
                None => Err(Error::Unsupported {
                    family: family.name(),
                    what: "link but logit, probit or cloglog",
                }),
                link => Ok(Self { link, ..family }),
            };
        }
        let is_named = |names: &[&str]| names.iter().any(|it| it.eq_ignore_ascii_case(name));
        if let Some((_, advice)) = NOT_OFFERED.iter().find(|(names, _)| is_named(names)) {
            return Err(Error::UnknownFamily { name: quoted(name), advice: (*advice).into() });
        }
        let has_name = |family: &&Self| is_named(family.names);
        FAMILIES.iter().find(has_name).copied().ok_or_else(|| {
            let names = Vec::from_iter(FAMILIES.iter().map(|family| family.name()));
            let advice = match nearest(name, names.iter().copied()) {
                Some(near) => format!("; did you mean {near}?"),
                None => format!(", only {}", names.join(", ")),
            };
            Error::UnknownFamily { name: quoted(name), advice }
        })
    }
}

impl PartialEq for Family {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.link) == (other.name(), other.link)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())?;
        self.link.iter().try_for_each(|link| write!(f, "({link})"))
    }
}

/// Columns laid out one row after another.
fn by_row(columns: &[impl AsRef<[f64]>]) -> Vec<f64> {
    let rows = columns.first().map_or(0, |column| column.as_ref().len());
    (0..rows).flat_map(|row| columns.iter().map(move |column| column.as_ref()[row])).collect()
}
