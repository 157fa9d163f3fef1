# Packs the Rust sources into the package, so that it installs without the repository around it.
# pkgbuild, and so remotes and pak, run this before R CMD build.
dir.create("tools", showWarnings = FALSE)
archive <- file.path(normalizePath("tools"), "sources.tar.gz")
setwd("../..")
folders <- c("src", "pncrit-core", "pncrit-macros", "tests/generated", "examples", "benches", "bindings")
files <- list.files(folders, "\\.rs$|^Cargo\\.(toml|lock)$", recursive = TRUE, full.names = TRUE)
files <- files[!grepl("/(target|sources)/", files)]
utils::tar(archive, c("Cargo.toml", files), compression = "gzip", tar = "internal")
