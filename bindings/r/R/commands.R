# The exported functions. Their help pages are in man/.

check <- function(model, data = NULL, family = NULL, ..., prior_weights = NULL, first_order = FALSE, terms = FALSE) {
  request <- request_for(list(model), data, family, prior_weights, list(...))
  reply <- run(request, list(check = list(first_order = first_order, terms = terms)))
  new_answer(reply, "pncrit_report")
}

compare <- function(models, data = NULL, family = NULL, ..., prior_weights = NULL) {
  if (!identical(class(models), "list")) refuse("usage", "give the models in a list")
  reply <- run(request_for(unname(models), data, family, prior_weights, list(...)), "compare")
  comparison <- new_answer(reply, "pncrit_comparison", as_given = "models")
  comparison$models <- stats::setNames(lapply(comparison$models, with_tables), names(models))
  # R counts from 1.
  comparison$preferred <- if (is.null(comparison$preferred)) NA_real_ else comparison$preferred + 1
  comparison
}

plan <- function(parameters, prevalence = NULL, auc = NULL, mean_count = NULL, r_squared = NULL, ...) {
  given <- list(prevalence = prevalence, auc = auc, mean = mean_count, r_squared = r_squared)
  given <- given[lengths(given) > 0]
  kinds <- c("prevalence, auc" = "binary", r_squared = "continuous", "mean, r_squared" = "count")
  kind <- kinds[toString(names(given))]
  if (is.na(kind)) refuse("usage", "give prevalence and auc, or r_squared, or mean_count and r_squared")
  command <- list(plan = list(parameters = parameters, outcome = stats::setNames(list(given), kind)))
  new_answer(run(new_request(list(...)), command), "pncrit_plan")
}

simulate_risk <- function(model, data = NULL, family = NULL, ..., n, replicates = 2000, first_replicate = 0,
                          prior_weights = NULL, map = lapply, parts = 1) {
  if (!isTRUE(min(replicates, parts) >= 1)) refuse("usage", "replicates and parts must be at least 1")
  request <- request_for(list(model), data, family, prior_weights, list(...))
  parts <- min(parts, replicates)
  ends <- first_replicate + (replicates * 0:parts) %/% parts
  ranges <- Map(function(start, end) list(n = as.list(n), first_replicate = start, replicates = end - start),
    ends[-length(ends)], ends[-1]
  )
  found <- map(ranges, replicates_of, request)
  for (part in found) if (inherits(part, "try-error")) stop(attr(part, "condition"))
  new_answer(run(new_request(), list(merge = as.list(found))), "pncrit_study")
}

replicates_of <- function(range, request) run(request, list(simulate = range))$json
