# The library lays out its charts as SVG, with one element on each line. R's devices cannot read SVG,
# so this draws those few kinds of element with base graphics.

draw <- function(svg, file) {
  if (!is.null(file)) {
    if (!grepl("\\.svg$", file, ignore.case = TRUE)) refuse("usage", "a plot is SVG, so its name must end in .svg")
    writeLines(svg, file, useBytes = TRUE)
    return(invisible(svg))
  }
  elements <- strsplit(svg, "\n", fixed = TRUE)[[1]]
  size <- c(number_in(elements[1], "width"), number_in(elements[1], "height"))
  before <- graphics::par(mar = rep(0, 4))
  on.exit(graphics::par(before))
  graphics::plot.new()
  graphics::plot.window(c(0, size[1]), c(size[2], 0), xaxs = "i", yaxs = "i", asp = 1)
  # The points of type that one of the picture's units takes on this device.
  unit <- 72 * min(graphics::par("pin") / size)
  style <- list(unit = unit, ink = value_in(elements[1], "fill"), font_size = number_in(elements[1], "font-size"))
  # The first two are the picture and its background.
  for (element in elements[-(1:2)]) draw_element(element, style)
  invisible(svg)
}

value_in <- function(element, name, otherwise = NA) {
  found <- regmatches(element, regexec(paste0("^<[^>]* ", name, "=\"([^\"]*)\""), element))[[1]]
  if (length(found) > 0) found[2] else otherwise
}

number_in <- function(element, name, otherwise = NA) as.double(value_in(element, name, otherwise))

draw_element <- function(element, style) {
  number <- function(name, otherwise = NA) number_in(element, name, otherwise)
  fill <- function() grDevices::adjustcolor(value_in(element, "fill", style$ink), number("fill-opacity", 1))
  switch(sub("^<(/?[a-z]+).*", "\\1", element),
    polyline = {
      points <- matrix(as.double(strsplit(value_in(element, "points"), "[ ,]")[[1]]), ncol = 2, byrow = TRUE)
      dashes <- if (is.na(value_in(element, "stroke-dasharray"))) "solid" else "dashed"
      graphics::lines(points, col = value_in(element, "stroke"), lwd = number("stroke-width"), lty = dashes)
    },
    circle = graphics::points(number("cx"), number("cy"), pch = 16, col = fill()),
    rect = graphics::rect(
      number("x"), number("y"), number("x") + number("width"), number("y") + number("height"),
      col = fill(), border = NA
    ),
    text = draw_text(element, style, fill())
  )
}

draw_text <- function(element, style, colour) {
  text <- sub("^<[^>]*>(.*)</text>$", "\\1", element)
  # R's pdf device has no Greek letters.
  plain <- c("&lt;" = "<", "&gt;" = ">", "&quot;" = "\"", "&apos;" = "'", "&amp;" = "&")
  plain[c("\u03b1", "\u2026")] <- c("alpha", "...")
  for (spelled in names(plain)) text <- gsub(spelled, plain[[spelled]], text, fixed = TRUE)
  at <- c(number_in(element, "x"), number_in(element, "y"))
  is_upright <- is.na(value_in(element, "transform"))
  if (!is_upright) at <- c(at[2], -at[1])
  graphics::text(
    at[1], at[2], text,
    adj = c(c(start = 0, middle = 0.5, end = 1)[[value_in(element, "text-anchor")]], 0),
    srt = if (is_upright) 0 else 90, col = colour, font = if (is.na(value_in(element, "font-weight"))) 1 else 2,
    cex = number_in(element, "font-size", style$font_size) * style$unit / graphics::par("ps")
  )
}
