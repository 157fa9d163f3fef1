set.seed(7)
people <- data.frame(
  x = rnorm(400), z = runif(400), group = factor(sample(c("c", "a", "b"), 400, TRUE), c("c", "a", "b")),
  clinic = sample(40, 400, TRUE), times = sample(3, 400, TRUE)
)
people <- within(people, {
  cost <- rgamma(400, 3, exp(-0.3 * x))
  low <- rbinom(400, 1, plogis(0.6 * x - z))
  visits <- rnbinom(400, size = 2, mu = exp(0.5 + 0.4 * x))
  grade <- cut(x + rlogis(400), c(-Inf, -1, 1, Inf), c("poor", "fair", "good"), ordered_result = TRUE)
  yes <- rbinom(400, 5, plogis(0.4 * x))
  died <- rbinom(400, 1, 0.7)
  x[c(3, 10)] <- NA
})

quick <- function(...) check(..., resampling = FALSE)

# The rows of a report's parameters that have these names.
named <- function(report, names) report$parameters[match(names, report$parameters$name), ]
