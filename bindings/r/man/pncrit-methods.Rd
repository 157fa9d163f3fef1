\name{pncrit-methods}
\alias{pncrit-methods}
\alias{print.pncrit_answer}
\alias{summary.pncrit_report}
\alias{plot.pncrit_report}
\alias{plot.pncrit_study}
\alias{as.data.frame.pncrit_report}
\alias{as.data.frame.pncrit_comparison}
\alias{as.data.frame.pncrit_study}
\title{Print, draw and tabulate answers}
\description{
\code{summary} prints a report with its estimates and their robust standard errors. \code{plot} draws the risk
against the sample size. \code{as.data.frame} gives a row for each model, or for each of a study's sample sizes.
}
\usage{
\method{print}{pncrit_answer}(x, ...)
\method{summary}{pncrit_report}(object, ...)
\method{plot}{pncrit_report}(x, file = NULL, ...)
\method{plot}{pncrit_study}(x, file = NULL, ...)
\method{as.data.frame}{pncrit_report}(x, ...)
\method{as.data.frame}{pncrit_comparison}(x, ...)
\method{as.data.frame}{pncrit_study}(x, ...)
}
\arguments{
\item{x, object}{An answer of \code{\link{check}}, \code{\link{compare}}, \code{\link{plan}} or
\code{\link{simulate_risk}}.}
\item{file}{The name of an SVG file to write, in place of drawing on the current device.}
\item{\dots}{Not used.}
}
\value{\code{plot} invisibly gives the picture as SVG text.}
\examples{
report <- check(mag ~ depth, quakes, "gamma")
summary(report)
plot(report)
as.data.frame(report)
}
