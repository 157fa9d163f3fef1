\name{plan}
\alias{plan}
\title{Plan a study}
\description{Says how many rows a regression will need, before there are any.}
\usage{
plan(parameters, prevalence = NULL, auc = NULL, mean_count = NULL,
     r_squared = NULL, ...)
}
\arguments{
\item{parameters}{The number of coefficients, without the intercept.}
\item{prevalence, auc}{For a binary outcome, its share and the expected area under the ROC curve.}
\item{mean_count}{For a count, its mean.}
\item{r_squared}{For a continuous outcome, the expected share of variance that is explained. For a count, that of
Cox and Snell.}
\item{\dots}{Settings of the criterion, as for \code{\link{check}}.}
}
\value{A list of class \code{pncrit_plan}, with \code{n_required}, \code{n_advised} and \code{n_for_prediction}.}
\examples{
plan(5, prevalence = 0.3, auc = 0.75)$n_required
}
