# Writes afex.csv from simulated scores with unequal groups and no sphericity. Run: Rscript afex.R
suppressMessages(library(afex))
scores <- read.csv("anova_scores.csv", check.names = FALSE)
long <- reshape(scores, direction = "long", varying = 4:ncol(scores), v.names = "y", timevar = "width", idvar = "id")
one <- function(between) {
  fit <- suppressMessages(aov_ez("id", "y", long, between = between, within = "width"))
  plain <- anova(fit, correction = "none", es = "pes")
  corrected <- anova(fit, correction = "GG", es = "ges")
  details <- suppressWarnings(summary(fit))
  pick <- function(table, column) unname(table[, column][match(rownames(plain), rownames(table))])
  data.frame(
    between = paste(between, collapse = "+"), effect = rownames(plain), df1 = plain[["num Df"]],
    df2 = plain[["den Df"]], F = plain$F, p = plain[["Pr(>F)"]], p_gg = corrected[["Pr(>F)"]],
    partial_eta_sq = plain$pes, generalized_eta_sq = corrected$ges,
    epsilon_gg = pick(details$pval.adjustments, "GG eps"),
    mauchly_w = pick(details$sphericity.tests, 1), mauchly_p = pick(details$sphericity.tests, 2)
  )
}
results <- lapply(list("gender", "site", c("gender", "site"), NULL), one)
write.csv(do.call(rbind, results), "afex.csv", row.names = FALSE, na = "", quote = FALSE)
cat(R.version.string, "afex", format(packageVersion("afex")), "\n")
