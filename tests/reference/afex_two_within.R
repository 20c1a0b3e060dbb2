# Writes simulated ratings with two within factors and unequal groups, and their ANOVA. Run: Rscript afex_two_within.R
suppressMessages(library(afex))
set.seed(1)
trials <- expand.grid(pose = c("left", "front", "right"), blur = c(1, 2, 4, 8), participant = sprintf("P%02d", 1:17))
person <- as.integer(trials$participant)
trials$group <- ifelse(person <= 7, "patient", "control")
trials$response <- round(
  rnorm(17)[person] * log2(2 * trials$blur) + (trials$pose == "front") * (1 + (person <= 7)) +
    rnorm(nrow(trials), sd = as.integer(trials$pose)), 2
)
write.csv(trials, "two_within.csv", row.names = FALSE, quote = FALSE)
fit <- suppressMessages(aov_ez("participant", "response", trials, between = "group", within = c("pose", "blur")))
plain <- anova(fit, correction = "none", es = "pes")
corrected <- anova(fit, correction = "GG", es = "ges")
write.csv(
  data.frame(
    effect = rownames(plain), df1 = plain[["num Df"]], df2 = plain[["den Df"]], F = plain$F, p = plain[["Pr(>F)"]],
    p_gg = corrected[["Pr(>F)"]], partial_eta_sq = plain$pes, generalized_eta_sq = corrected$ges
  ),
  "afex_two_within.csv", row.names = FALSE, quote = FALSE
)
