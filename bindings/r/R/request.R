# A call of the native half: models, settings and the columns that they use.

refuse <- function(kind, ..., row = NULL) {
  stop(errorCondition(paste0(...), row = row, class = c(paste0("pncrit_", kind, "_error"), "pncrit_error")))
}

# An environment, which grows as models and columns are added.
new_request <- function(settings = list()) {
  if (length(settings) > 0 && (is.null(names(settings)) || !all(nzchar(names(settings))))) {
    refuse("usage", "settings must be named, as in alpha = 0.01")
  }
  if (!is.null(settings[["discrete"]])) settings$discrete <- as.list(settings$discrete)
  list2env(list(settings = settings[lengths(settings) > 0], models = list(), columns = list(), arrays = list()))
}

# Adds a vector, or the column of a matrix at `part`, and spells its name for a formula. Models that
# have a column in common share it.
add_column <- function(request, name, values, part = NULL, place = "data") {
  if (is.character(values) || is.logical(values)) values <- factor(values)
  description <- list(name = enc2utf8(gsub("`", "", name, fixed = TRUE)), place = place)
  if (is.factor(values)) {
    description$levels <- as.list(enc2utf8(levels(values)))
    description$order <- if (is.ordered(values)) "ranked" else "stated"
  } else if (inherits(values, "integer64") || !typeof(values) %in% c("double", "integer")) {
    refuse("data", "column '", name, "' is of class ", class(values)[1], "; convert it to numbers or a factor")
  } else if (!is.double(values)) {
    storage.mode(values) <- "double"
  }
  if (!is.null(part)) description$part <- list(part - 1, ncol(values))
  repeat {
    key <- paste(place, description$name)
    known <- request$columns[[key]]
    if (is.null(known) || identical(cells_of(known, request$arrays[[key]]), cells_of(description, values))) break
    description$name <- paste0(description$name, "'")
  }
  request$columns[[key]] <- description
  request$arrays[[key]] <- values
  paste0("`", description$name, "`")
}

cells_of <- function(description, values) {
  unname(if (is.null(description$part)) values else values[, description$part[[1]] + 1])
}

add_model <- function(request, family, formula, label = NULL) {
  model <- list(family = family, formula = enc2utf8(formula), label = if (!is.null(label)) enc2utf8(label))
  # The command line's default for models, which is not the library's.
  if (is.null(request$settings[["seed"]])) request$settings$seed <- 1
  request$models <- c(request$models, list(model))
}

run <- function(request, command) {
  if (anyNA(list(request$settings, command), recursive = TRUE)) refuse("usage", "a setting cannot be NA")
  fields <- list(
    command = command, models = request$models, settings = request$settings, columns = unname(request$columns),
    first_row = 1, rows_dropped = max(0, request$rows_dropped)
  )
  reply <- .Call(native_run, fields, request$arrays, function() Sys.sleep(0))
  if (!is.null(reply$kind)) refuse(reply$kind, reply$message, row = reply$row)
  reply
}
