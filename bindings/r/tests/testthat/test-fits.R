tight <- glm.control(1e-14, 100)

# `sandwich` takes the expected information of a glm, which is the observed one only for a canonical link.
fits <- list(
  lm = lm(cost ~ x * group + poly(z, 2), people),
  logistic = glm(low ~ x + factor(times), binomial, people, control = tight),
  poisson = glm(visits ~ 0 + group + x + offset(z), poisson, people, control = tight),
  trials = glm(cbind(yes, 5 - yes) ~ x, binomial, people, control = tight),
  proportions = glm(yes / 5 ~ x, binomial, people, weights = rep(5, 400), control = tight),
  contrasts = lm(cost ~ group + grade, people, subset = z > 0.2, contrasts = list(group = "contr.sum")),
  polr = MASS::polr(grade ~ x + group, people, Hess = TRUE, control = list(reltol = 1e-15)),
  weibull = survival::survreg(survival::Surv(cost, died) ~ splines::ns(z, 3) + x, people),
  lognormal = survival::survreg(survival::Surv(cost, died) ~ x, people, dist = "lognormal")
)

for (kind in names(fits)) {
  fit <- fits[[kind]]
  names <- names(coef(fit))
  test_that(paste("a", kind, "fit has the host's estimates and sandwich's errors"), {
    report <- quick(fit)
    expect_equal(named(report, names)$estimate, unname(coef(fit)), tolerance = 1e-6)
    expect_equal(report$log_likelihood, c(logLik(fit)), tolerance = 1e-9)
    errors <- sqrt(diag(sandwich::sandwich(fit)))[seq_along(names)]
    expect_equal(named(report, names)$robust_se, unname(errors), tolerance = 1e-5)
  })
  test_that(paste("a", kind, "fit has sandwich's clustered errors"), {
    clinic <- people[rownames(model.frame(fit)), "clinic"]
    covariance <- sandwich::sandwich(fit, meat. = sandwich::meatCL(fit, clinic, type = "HC0", cadjust = FALSE))
    errors <- named(quick(fit, cluster = ~clinic), names)$robust_se
    expect_equal(errors, unname(sqrt(diag(covariance))[seq_along(names)]), tolerance = 1e-5)
  })
}

test_that("the other fits have the host's estimates", {
  for (fit in list(
    glm(low ~ x, binomial("probit"), people, control = tight),
    glm(grade ~ z, binomial("cloglog"), people, control = tight),
    glm(cost ~ x, Gamma("log"), people, control = tight),
    MASS::glm.nb(visits ~ x + group, people),
    MASS::polr(grade ~ x, people, method = "cloglog", control = list(reltol = 1e-15))
  )) {
    expect_equal(named(quick(fit), names(coef(fit)))$estimate, unname(coef(fit)), tolerance = 1e-5)
  }
  fit <- nnet::multinom(group ~ x + z, people, trace = FALSE, reltol = 1e-15)
  expect_equal(quick(fit)$parameters$estimate, c(t(coef(fit))), tolerance = 1e-5)
})

test_that("a fit keeps its dropped rows and its own clusters", {
  expect_equal(quick(fits$lm)$rows_dropped, 2)
  clustered <- survival::survreg(survival::Surv(cost, died) ~ x, people, cluster = clinic)
  expect_equal(quick(clustered)$parameters$robust_se[1:2], unname(sqrt(diag(clustered$var))[1:2]), tolerance = 1e-6)
})

test_that("prior weights must be explained", {
  fit <- glm(low ~ x, binomial, people, weights = times)
  expect_error(quick(fit), "prior_weights", class = "pncrit_usage_error")
  expanded <- quick(low ~ x, people[rep(1:400, people$times), ], "logistic")
  expect_equal(quick(fit, prior_weights = "frequency")[c("n", "c1", "c2")], expanded[c("n", "c1", "c2")])
  sampled <- quick(fit, prior_weights = "sampling")
  expect_equal(sampled$n, 398)
  expect_equal(sampled$parameters$robust_se, unname(sqrt(diag(sandwich::sandwich(fit)))), tolerance = 1e-4)
})

test_that("a fit that cannot be reproduced is refused by name", {
  strata <- survival::strata
  refused <- list(
    "quasipoisson" = glm(visits ~ x, quasipoisson, people),
    "inverse link" = glm(cost ~ z, Gamma, people),
    "Negative Binomial" = glm(visits ~ x, MASS::negative.binomial(2), people),
    "penalty" = nnet::multinom(group ~ x, people, decay = 0.1, trace = FALSE),
    "loglog" = MASS::polr(grade ~ x, people, method = "loglog"),
    "fixed scale" = survival::survreg(survival::Surv(cost, died) ~ x, people, scale = 1),
    "strata" = survival::survreg(survival::Surv(cost, died) ~ x + strata(group), people),
    "coxph" = survival::coxph(survival::Surv(cost, died) ~ x, people),
    "rlm" = MASS::rlm(cost ~ x, people)
  )
  for (name in names(refused)) expect_error(quick(refused[[name]]), name, class = "pncrit_unsupported_error")
})
