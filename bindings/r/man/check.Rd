\name{check}
\alias{check}
\alias{pncrit}
\title{Is the sample large enough for this model?}
\description{
Fits a model by maximum likelihood, and compares the Kullback-Leibler risk of the estimate with a threshold.
The model need not be right.
}
\usage{
check(model, data = NULL, family = NULL, ..., prior_weights = NULL,
      first_order = FALSE, terms = FALSE)
}
\arguments{
\item{model}{A formula, or a fit of \code{lm}, \code{glm}, \code{MASS::glm.nb}, \code{MASS::polr},
\code{nnet::multinom} or \code{survival::survreg}. In \code{y ~ x | z}, z models the dispersion or the extra zeros.}
\item{data}{A data frame. For a fit it is only searched for weights and clusters, and defaults to the fit's own.}
\item{family}{For a formula, a name such as \code{"logistic"}, \code{"negative-binomial"}, \code{"ordinal"} or
\code{"weibull"}, or a \code{\link[stats]{family}}.}
\item{\dots}{Settings, with the names of the command line's options. See below.}
\item{prior_weights}{What a fit's weights are: \code{"frequency"}, \code{"sampling"} or, for a binomial,
\code{"trials"}. It is needed if there are any, unless the response is a proportion.}
\item{first_order}{Whether to leave out the second term, which allows a regression many more columns.}
\item{terms}{Whether to list what leaving out each term would lose. A spline or an interaction is listed by column.}
}
\section{Settings}{
\describe{
\item{\code{cluster}, \code{frequency_weights}, \code{sampling_weights}}{The independent units, the number of observations
that each row stands for, and the inverse probabilities of being sampled. Each is a formula such as
\code{~clinic}, a column's name, or a vector.}
\item{\code{alpha}, \code{sharp}, \code{divergence}}{The criterion. \code{alpha}, 0.05 by default, is how far
below one half the Bayes error rate may fall.}
\item{\code{resampling}, \code{seed}}{\code{resampling = FALSE} keeps to the two terms, even where they are in doubt.}
\item{\code{link}, \code{independent_trials}, \code{horizon}, \code{lower}, \code{upper}}{For the families that
take them.}
\item{\code{reference}, \code{discrete}, \code{prune}, \code{precision}}{For the \code{"maxent"} family.}
\item{\code{memory}}{The most that a job may take, in GiB.}
}
}
\value{
A list of class \code{pncrit_report}, with \code{verdict}, \code{n_required}, \code{risk}, the data frame
\code{parameters}, \code{warnings} and the command line's other fields. It has \link[=pncrit-methods]{methods}.

An error has the class \code{pncrit_error}, and a subclass for its kind. A fit that cannot be reproduced
exactly, such as one with a penalty or another link, is a \code{pncrit_unsupported_error}.
}
\examples{
report <- check(lm(Sepal.Length ~ Petal.Length + Species, iris))
report
report$n_required

check(breaks ~ wool + tension, warpbreaks, "poisson", alpha = 0.1)$verdict
}
