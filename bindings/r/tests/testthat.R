library(testthat)
library(pncrit)

test_check("pncrit")
