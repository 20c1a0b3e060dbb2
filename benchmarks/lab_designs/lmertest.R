# Fits the models that lmertest.py lists in FOLDER/models.csv, and writes their Type III tests to FOLDER/tests.csv.
# With the further argument "export", it writes the four real data sets to FOLDER instead.
suppressMessages(library(lmerTest))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])

if (length(arguments) > 1) {
  data(fhch2010, ks2013.3, package = "afex")
  for (name in c("fhch2010", "ks2013.3", "sleepstudy", "InstEval")) {
    write.csv(get(name), paste0(name, ".csv"), row.names = FALSE)
  }
  quit()
}

options(contrasts = c("contr.sum", "contr.poly"))
models <- read.csv("models.csv")
tests <- lapply(seq_len(nrow(models)), function(row) {
  trials <- read.csv(models$file[row], stringsAsFactors = TRUE)
  # Satterthwaite's degrees of freedom would take many minutes for InstEval, where they are in the hundreds.
  is_large <- nrow(trials) > 50000
  fit <- suppressMessages(suppressWarnings((if (is_large) lme4::lmer else lmer)(
    as.formula(models$formula[row]), trials, control = lmerControl(calc.derivs = FALSE)
  )))
  table <- anova(fit)
  if (is_large) {
    table$DenDF <- Inf
    table$`Pr(>F)` <- pchisq(table$`F value`, 1, lower.tail = FALSE)
  }
  data.frame(
    file = models$file[row], effect = rownames(table), lmer_F = table$`F value`, lmer_df2 = table$DenDF,
    lmer_p = table$`Pr(>F)`, lmer_singular = isSingular(fit)
  )
})
write.csv(do.call(rbind, tests), "tests.csv", row.names = FALSE)
