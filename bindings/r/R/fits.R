# Fitted models, as the rows and columns that they were fitted to.

# Adds `fits`, and gives their weights and clusters, with the caller's `units` lined up with their rows.
add_fits <- function(request, fits, data, prior_weights, units) {
  families <- vapply(fits, family_of, "")
  frames <- lapply(fits, stats::model.frame)
  rows <- attr(frames[[1]], "row.names")
  if (!all(vapply(frames[-1], function(frame) identical(attr(frame, "row.names"), rows), TRUE))) {
    refuse("fit", "the models were fitted to different rows; refit them to the same, or give their formulas")
  }
  own <- Map(add_fit, list(request), fits, frames, families, list(prior_weights))
  if (length(unique(own)) > 1) refuse("fit", "the models were fitted with different weights or clusters")
  own <- own[[1]]
  for (role in names(units)) {
    if (role != "cluster" && !is.null(own[[role]])) refuse("usage", "this fit already has ", role)
    if (is.null(data)) data <- eval(fits[[1]]$call$data, environment(stats::terms(fits[[1]])))
    own[[role]] <- in_rows_of(frames[[1]], units[[role]], data)
  }
  request$rows_dropped <- length(attr(frames[[1]], "na.action"))
  if (is.integer(rows) && !identical(rows, seq_along(rows))) add_column(request, "rows", rows, place = "numbering")
  own
}

# The values of a column of `data` in the rows of a model frame.
in_rows_of <- function(frame, given, data) {
  values <- values_of(given, data)
  is_itself <- is.atomic(given) && length(given) > 1
  if (is_itself && length(values) == nrow(frame)) return(values)
  rows <- attr(frame, "row.names")
  at <- match(rows, if (is.data.frame(data)) attr(data, "row.names") else seq_along(values))
  if (anyNA(at) || (is.data.frame(data) && length(values) != nrow(data))) {
    refuse("data", "cannot line up the weights or clusters; give one for each of the fit's ", nrow(frame), " rows")
  }
  values[at]
}

# Only these very classes, since a subclass may change the likelihood, as the penalised ones do.
family_of <- function(fit) {
  switch(class(fit)[1],
    lm = ,
    aov = "normal",
    glm = {
      if (!identical(fit$method, "glm.fit")) unsupported("a glm with a fitting method of its own")
      family_name(fit$family)
    },
    negbin = {
      if (fit$family$link != "log") unsupported("a glm.nb with the ", fit$family$link, " link")
      "negative-binomial"
    },
    polr = {
      if (!fit$method %in% c("logistic", "probit", "cloglog")) unsupported("a polr with the ", fit$method, " link")
      if (fit$method == "logistic") "ordinal" else paste0("ordinal(", fit$method, ")")
    },
    multinom = {
      if (any(fit$decay != 0)) unsupported("a multinom with a penalty (decay)")
      if (is.null(fit$lev)) unsupported("a multinom of a matrix of counts")
      "categorical"
    },
    survreg = {
      name <- if (is.character(fit$dist)) sub("loggaussian", "lognormal", fit$dist) else "custom"
      if (!name %in% c("weibull", "lognormal", "loglogistic")) unsupported("a survreg with the ", name, " distribution")
      if (nrow(fit$var) == length(fit$coefficients)) unsupported("a survreg with a fixed scale")
      name
    },
    unsupported("a ", class(fit)[1], "; give a formula, or a fit of lm, glm, glm.nb, polr, multinom or survreg")
  )
}

# Adds one fit, and gives its own weights and clusters.
add_fit <- function(request, fit, frame, family, prior_weights) {
  y <- frame[[1]]
  weights <- stats::model.weights(frame)
  if (all(weights == 1)) weights <- NULL
  if (startsWith(family, "logistic") && NCOL(y) == 1) {
    y <- if (is.factor(y)) as.double(y != levels(y)[1]) else as.double(y)
    # The weights of proportions can only be their numbers of trials.
    if (any(y != 0 & y != 1) || identical(prior_weights, "trials")) {
      if (is.null(weights)) unsupported("a fit to proportions without their numbers of trials")
      successes <- round(y * weights, 6)
      y <- cbind(successes, weights - successes)
      weights <- NULL
    }
  }
  if (NCOL(y) > 1) family <- sub("^logistic", "binomial", family)
  if (inherits(fit, "polr")) {
    y <- as.ordered(y)
    attr(attr(frame, "terms"), "intercept") <- 1
  }
  formula <- paste(add_response(request, names(frame)[1], y), "~", add_terms(request, frame, fit$contrasts))
  add_model(request, family, formula, deparse1(stats::formula(attr(frame, "terms"))))
  units <- list()
  units$cluster <- frame[["(cluster)"]]
  if (!is.null(weights)) units[[role_of(prior_weights)]] <- unname(weights)
  units
}

role_of <- function(prior_weights) {
  if (identical(prior_weights, "frequency")) return("frequency_weights")
  if (identical(prior_weights, "sampling")) return("sampling_weights")
  if (identical(prior_weights, "precision")) unsupported("precision weights; model the variance, as in y ~ x | z")
  refuse(
    "usage", "this fit has prior weights; say what they are with prior_weights = \"frequency\" (each row stands for ",
    "so many observations), \"sampling\" (inverse probabilities of being sampled) or, for a binomial, \"trials\""
  )
}
