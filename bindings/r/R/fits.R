# Fitted models, as the rows and columns that they were fitted to.

# Adds `fits`, and gives their weights, with the caller's `units` lined up with their rows.
add_fits <- function(request, fits, data, prior_weights, units) {
  families <- vapply(fits, family_of, "")
  frames <- lapply(fits, stats::model.frame)
  rows <- attr(frames[[1]], "row.names")
  if (!all(vapply(frames[-1], function(frame) identical(attr(frame, "row.names"), rows), TRUE))) {
    refuse("fit", "the models were fitted to different rows; refit them to the same, or give their formulas")
  }
  own <- Map(add_fit, list(request), fits, frames, families, list(prior_weights))
  if (length(unique(own)) > 1) refuse("fit", "the models were fitted with different weights")
  own <- own[[1]]
  for (role in names(units)) {
    if (!is.null(own[[role]])) refuse("usage", "this fit already has ", role)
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
    refuse("data", "cannot line up the weights; give one for each of the fit's ", nrow(frame), " rows")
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
    unsupported("a ", class(fit)[1], "; give a formula, or a fit of lm or glm")
  )
}

# Adds one fit, and gives its own weights.
add_fit <- function(request, fit, frame, family, prior_weights) {
  y <- frame[[1]]
  weights <- stats::model.weights(frame)
  if (all(weights == 1)) weights <- NULL
  if (startsWith(family, "logistic") && NCOL(y) == 1) {
    y <- if (is.factor(y)) as.double(y != levels(y)[1]) else as.double(y)
    if (any(y != 0 & y != 1)) unsupported("a fit to proportions")
  }
  formula <- paste(add_response(request, names(frame)[1], y), "~", add_terms(request, frame, fit$contrasts))
  add_model(request, family, formula, deparse1(stats::formula(attr(frame, "terms"))))
  units <- list()
  if (!is.null(weights)) units[[role_of(prior_weights)]] <- unname(weights)
  units
}

role_of <- function(prior_weights) {
  if (identical(prior_weights, "frequency")) return("frequency_weights")
  if (!is.null(prior_weights)) unsupported("a fit with ", prior_weights, " weights")
  refuse("usage", "this fit has prior weights; if they count observations, say so with prior_weights = \"frequency\"")
}
