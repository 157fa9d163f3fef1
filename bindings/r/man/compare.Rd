\name{compare}
\alias{compare}
\title{Choose among models}
\description{Keeps the models that the sample is large enough for, and prefers the one of lowest cross entropy.}
\usage{
compare(models, data = NULL, family = NULL, ..., prior_weights = NULL)
}
\arguments{
\item{models}{A list of formulas, which get the rows that are complete for all, or of fits to the same rows.}
\item{family}{For formulas, one family, or one for each.}
\item{data, \dots, prior_weights}{As for \code{\link{check}}.}
}
\value{
A list of class \code{pncrit_comparison}, with each report's fields in \code{models}, and a position among them
in \code{preferred}. That is \code{NA} if no model meets the criterion.
}
\examples{
as.data.frame(compare(list(mag ~ depth, mag ~ depth + stations), quakes, "gamma"))
}
