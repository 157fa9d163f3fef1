test_that("a formula gives what its fit gives, and names the rows that it drops from 1", {
  report <- quick(low ~ x * group + splines::bs(z, 4), people, binomial)
  fit <- glm(low ~ x * group + splines::bs(z, 4), binomial, people)
  expect_equal(report$parameters$name, names(coef(fit)))
  expect_equal(report$parameters$estimate, unname(coef(fit)), tolerance = 1e-6)
  expect_match(report$warnings[1], "rows 3 and 10")
})

test_that("terms after a bar model the dispersion", {
  report <- quick(cost ~ group | group, people, "normal")
  deviations <- tapply(people$cost, people$group, function(y) sqrt(mean((y - mean(y))^2)))
  means <- ave(people$cost, people$group)
  expect_equal(report$log_likelihood, sum(dnorm(people$cost, means, deviations[people$group], log = TRUE)))
})

test_that("a table has half its free cells for c1", {
  expect_equal(quick(~ group + low, people, "multinomial")$c1, 5 / 2)
})

test_that("errors are typed, and name the row", {
  error <- expect_error(quick(y ~ 1, list(y = c(1, 2, -1, 4)), "poisson"), class = "pncrit_error")
  expect_equal(error$row, 3)
  expect_error(quick(low ~ x, people, "logistc"), "did you mean", class = "pncrit_usage_error")
  expect_error(quick(low ~ x, people, "logistic", alpa = 0.1), "alpa", class = "pncrit_usage_error")
  expect_error(quick(low ~ x, people, "logistic", alpha = NA), class = "pncrit_usage_error")
  expect_error(quick(low ~ x, people), "family", class = "pncrit_usage_error")
})

test_that("a panic is an error, after which the package still works", {
  no_model <- list(check = list(first_order = FALSE, terms = FALSE))
  expect_error(run(new_request(), no_model), class = "pncrit_internal_error")
  expect_equal(quick(cost ~ z, people, "normal")$n, 400)
})

test_that("compare uses common rows, and counts from 1", {
  comparison <- compare(list(cost ~ 1, cost ~ x, cost ~ x), people, c("gamma", "gamma", "normal"), alpha = 0.1)
  table <- as.data.frame(comparison)
  expect_equal(table$n, rep(398, 3))
  expect_equal(table$aic[3], AIC(lm(cost ~ x, people)))
  expect_equal(comparison$preferred, 2)
  expect_equal(compare(list(lm(cost ~ 1, people), lm(cost ~ z, people)))$models[[2]]$p, 3)
  expect_error(compare(list(lm(cost ~ 1, people), lm(cost ~ x, people))), "different rows")
})

test_that("a plan needs more rows for more parameters", {
  expect_gt(plan(10, r_squared = 0.3)$n_required, plan(5, r_squared = 0.3)$n_required)
  expect_error(plan(5, auc = 0.7), class = "pncrit_usage_error")
})

test_that("a study is the same in forked parts", {
  whole <- simulate_risk(cost ~ x, people, "gamma", n = c(50, 100), replicates = 200)
  fork <- function(...) parallel::mclapply(..., mc.cores = 2)
  parts <- simulate_risk(cost ~ x, people, "gamma", n = c(50, 100), replicates = 200, map = fork, parts = 3)
  expect_identical(parts, whole)
  expect_equal(as.data.frame(whole)$n, c(50, 100))
})

test_that("an interrupt stops a study", {
  system(paste("sleep 1 && kill -INT", Sys.getpid()), wait = FALSE)
  study <- function() simulate_risk(cost ~ x, people, "gamma", n = 5000, replicates = 1e7)
  expect_identical(tryCatch(study(), interrupt = function(signal) "stopped"), "stopped")
})

test_that("a report prints, draws and tabulates", {
  report <- quick(low ~ x, people, "logistic", first_order = TRUE)
  expect_output(print(report), "logistic: low ~ x")
  expect_output(print(summary(report)), "(Intercept)", fixed = TRUE)
  expect_equal(as.data.frame(report)[c("n", "c2")], data.frame(n = 398, c2 = NA))
  file <- tempfile(fileext = ".svg")
  plot(report, file)
  expect_match(readLines(file)[1], "^<svg")
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_silent(plot(report))
})
