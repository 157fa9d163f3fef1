# Answers, which are lists of the fields of the command line's JSON, and their methods.

new_answer <- function(reply, class, as_given = NULL) {
  shown <- reply[c("json", "text", "svg")]
  structure(with_tables(reply$data, as_given), shown = shown, class = c(class, "pncrit_answer"))
}

# Makes a data frame of each list of records.
with_tables <- function(fields, as_given = NULL) {
  for (name in setdiff(names(fields)[vapply(fields, is.list, TRUE)], as_given)) {
    value <- fields[[name]]
    if (name == "warnings") {
      fields[[name]] <- character()
    } else if (!is.null(names(value))) {
      fields[[name]] <- with_tables(value)
    } else if (length(value) == 0 || !is.null(names(value[[1]]))) {
      fields[[name]] <- as_table(value)
    }
  }
  fields
}

as_table <- function(records, names = base::names(records[[1]])) {
  if (length(records) == 0) return(list2DF())
  column <- function(name) {
    cells <- lapply(records, `[[`, name)
    if (any(vapply(cells, is.list, TRUE))) return(lapply(cells, function(cell) with_tables(list(it = cell))$it))
    cells[lengths(cells) == 0] <- NA
    unlist(cells, use.names = FALSE)
  }
  list2DF(sapply(names, column, simplify = FALSE))
}

# The fields of a report that every model has one value of.
headline <- c(
  "model", "n", "p", "rows_dropped", "c1", "c2", "risk", "risk_se", "threshold", "verdict", "meets_criterion",
  "n_required", "n_advised", "log_likelihood", "aic", "tic", "cross_entropy"
)

print.pncrit_answer <- function(x, ...) {
  writeLines(attr(x, "shown")$text)
  # A study's text leaves them out.
  if (inherits(x, "pncrit_study")) writeLines(sprintf("Warning: %s", x$warnings))
  invisible(x)
}

shown_in_full <- function(report) run(new_request(), list(show = attr(report, "shown")$json))

summary.pncrit_report <- function(object, ...) {
  attr(object, "shown")$text <- shown_in_full(object)$text
  object
}

as.data.frame.pncrit_report <- function(x, ...) as_table(list(x), headline)

as.data.frame.pncrit_comparison <- function(x, ...) {
  table <- as_table(x$models, headline)
  table[c("difference", "difference_se")] <- x$differences
  table$preferred <- seq_along(x$models) %in% x$preferred
  table
}

as.data.frame.pncrit_study <- function(x, ...) x$rows[!vapply(x$rows, is.list, TRUE)]

plot.pncrit_report <- function(x, file = NULL, ...) draw(shown_in_full(x)$svg, file)

plot.pncrit_study <- function(x, file = NULL, ...) draw(attr(x, "shown")$svg, file)
