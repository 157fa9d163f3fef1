# Formulas, as the columns of their model matrices.

# The settings that are a column.
roles <- c("frequency_weights", "sampling_weights", "cluster")

# The families that are no regression. Their formulas are the library's.
joint_families <- c("multinomial", "mvnormal", "maxent")

# A request for `models`, each a formula or a fit, with a family for each formula.
request_for <- function(models, data, families, prior_weights, settings) {
  request <- new_request(settings)
  units <- request$settings[intersect(names(request$settings), roles)]
  request$settings$reference <- NULL
  is_formula <- vapply(models, inherits, TRUE, "formula")
  if (length(models) > 0 && all(is_formula)) {
    families <- if (inherits(families, "family") || is.function(families)) list(families) else as.list(families)
    if (!length(families) %in% c(1, length(models))) {
      refuse("usage", "give one family, as in family = \"logistic\", or one for each model")
    }
    Map(add_formula, list(request), models, list(data), lapply(families, family_name))
    for (name in intersect(names(settings[["reference"]]), vapply(request$columns, `[[`, "", "name"))) {
      add_column(request, name, settings$reference[[name]], place = "other")
    }
    units <- lapply(units, values_of, data)
  } else if (length(models) > 0 && !any(is_formula) && is.null(families) && is.null(settings[["link"]])) {
    units <- add_fits(request, models, data, prior_weights, units)
  } else {
    refuse("usage", "give either formulas with a family, or fitted models with no family or link")
  }
  for (role in names(units)) {
    values <- if (inherits(units[[role]], "integer64")) as.character(units[[role]]) else units[[role]]
    request$settings[[role]] <- gsub("`", "", add_column(request, paste0("(", role, ")"), values), fixed = TRUE)
  }
  request
}

# A column that is given as `~name`, as "name" or as itself.
values_of <- function(given, data) {
  if (inherits(given, "formula")) {
    if (length(given) != 2 || length(attr(stats::terms(given), "variables")) != 2) {
      refuse("usage", "name one column, as in ~clinic, and not ", deparse1(given))
    }
    return(eval(given[[2]], data, environment(given)))
  }
  if (!is.character(given) || length(given) != 1) return(given)
  if (is.null(data[[given]])) refuse("data", "there is no column '", given, "'")
  data[[given]]
}

family_name <- function(family) {
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) return(family)
  known <- c(
    "gaussian identity" = "normal", "binomial logit" = "logistic", "binomial probit" = "logistic(probit)",
    "binomial cloglog" = "logistic(cloglog)", "poisson log" = "poisson", "Gamma log" = "gamma"
  )
  name <- known[paste(family$family, family$link)]
  if (is.na(name)) unsupported("the ", family$family, " family with the ", family$link, " link")
  unname(name)
}

unsupported <- function(...) refuse("unsupported", "pncrit cannot reproduce ", ...)

add_formula <- function(request, formula, data, family) {
  if (family %in% joint_families) {
    names <- if ("." %in% all.vars(formula)) names(data) else all.vars(formula)
    for (name in names) add_column(request, name, eval(as.name(name), data, environment(formula)))
    return(add_model(request, family, deparse1(formula)))
  }
  if (length(formula) != 3) refuse("formula", "the ", family, " family needs a response, as in y ~ x")
  right <- formula[[3]]
  parts <- if (is.call(right) && identical(right[[1]], quote(`|`))) as.list(right[-1]) else list(right)
  # Incomplete rows stay, for the library to drop and to name.
  frames <- lapply(parts, function(part) {
    formula[[3]] <- part
    stats::model.frame(formula, data, na.action = stats::na.pass, drop.unused.levels = TRUE)
  })
  left <- add_response(request, names(frames[[1]])[1], frames[[1]][[1]])
  right <- vapply(frames, add_terms, "", request = request)
  add_model(request, family, paste(left, "~", paste(right, collapse = " | ")), deparse1(formula))
}

add_response <- function(request, name, y) {
  if (NCOL(y) == 1) return(add_column(request, name, if (is.matrix(y)) y[, 1] else y))
  is_time <- inherits(y, "Surv")
  if (is_time && attr(y, "type") != "right") unsupported("censoring of type '", attr(y, "type"), "'")
  if (ncol(y) != 2) unsupported("a response of ", ncol(y), " columns")
  names <- if (is_time) c("(time)", "(event)") else c("(successes)", "(failures)")
  both <- c(add_column(request, names[1], unclass(y), 1), add_column(request, names[2], unclass(y), 2))
  paste0(if (is_time) "Surv(" else "cbind(", toString(both), ")")
}

# Adds the columns of a model frame's matrix, and gives the right side of a formula for them. A term that is
# a plain number or a plain factor goes as it is, which saves the matrix and lets messages name its levels.
add_terms <- function(request, frame, contrasts = NULL) {
  terms <- attr(frame, "terms")
  has_intercept <- attr(terms, "intercept") == 1
  variables <- attr(terms, "factors")
  special <- grep("^(survival::)?(strata|cluster|pspline|ridge|frailty[.a-z]*)\\(", rownames(variables), value = TRUE)
  if (length(special) > 0) unsupported("the term ", special[1])
  model_matrix <- NULL
  spelled <- if (has_intercept) "1" else "0"
  for (term in seq_along(attr(terms, "term.labels"))) {
    at <- which(variables[, term] > 0)
    name <- names(frame)[at[1]]
    values <- .subset2(frame, at[1])
    if (length(at) == 1 && is_plain(values, contrasts[[name]], has_intercept)) {
      spelled <- c(spelled, add_column(request, name, values))
      next
    }
    if (is.null(model_matrix)) model_matrix <- stats::model.matrix(terms, frame, contrasts)
    for (part in which(attr(model_matrix, "assign") == term)) {
      spelled <- c(spelled, add_column(request, colnames(model_matrix)[part], model_matrix, part))
    }
  }
  offset <- stats::model.offset(frame)
  if (!is.null(offset)) spelled <- c(spelled, paste0("offset(", add_column(request, "(offset)", offset), ")"))
  paste(spelled, collapse = " + ")
}

is_plain <- function(values, contrast, has_intercept) {
  if (is.matrix(values)) return(FALSE)
  if (is.numeric(values)) return(TRUE)
  if (is.null(contrast)) contrast <- attr(values, "contrasts")
  if (is.null(contrast)) contrast <- getOption("contrasts")[[1 + is.ordered(values)]]
  is_category <- is.factor(values) || is.character(values) || is.logical(values)
  is_category && has_intercept && identical(contrast, "contr.treatment")
}
