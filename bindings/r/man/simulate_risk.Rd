\name{simulate_risk}
\alias{simulate_risk}
\title{Measure the risk by resampling}
\description{Refits a model to resamples of its rows, to measure the risk that \code{\link{check}} predicts.}
\usage{
simulate_risk(model, data = NULL, family = NULL, ..., n, replicates = 2000,
              first_replicate = 0, prior_weights = NULL, map = lapply, parts = 1)
}
\arguments{
\item{model, data, family, \dots, prior_weights}{As for \code{\link{check}}. The random numbers follow from the
setting \code{seed}, and not from \code{set.seed}.}
\item{n}{The sample sizes.}
\item{replicates}{The number of samples of each size.}
\item{first_replicate}{The index of the first of them, from 0.}
\item{map, parts}{A function like \code{lapply}, which runs this many ranges of replicates, perhaps on other
machines. The result does not depend on either.}
}
\value{A list of class \code{pncrit_study}, whose data frame \code{rows} has a row for each sample size.}
\examples{
study <- simulate_risk(lm(mag ~ depth, quakes), n = c(100, 200), replicates = 500)
as.data.frame(study)
plot(study)
}
