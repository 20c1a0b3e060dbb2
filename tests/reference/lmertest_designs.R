# Writes lmertest_designs.csv from the simulated studies in ../cases/designs. Run it in this folder.
# The stored values are from R 4.2.2, lme4 1.1-31 and lmerTest 3.1-3.
suppressMessages(library(lmerTest))
options(contrasts = c("contr.sum", "contr.poly"))
read <- function(case) read.csv(file.path("../cases/designs", paste0(case, ".csv")), stringsAsFactors = TRUE)
tests <- function(case, formula, trials = read(case), effects = TRUE) {
  table <- anova(lmer(formula, trials))[effects, ]
  data.frame(case = case, effect = rownames(table), F = signif(table$`F value`, 5), p = signif(table$`Pr(>F)`, 4))
}

write.csv(rbind(
  tests("same_picture", response ~ category * orientation + (1 | participant) + (1 | participant:category) +
    (1 | participant:orientation) + (1 | participant:category:orientation) + (1 | picture) + (1 | stimulus)),
  tests("parallel_lines", response ~ group * morph + (1 | participant) + (1 | participant:morph) + (1 | stimulus),
    transform(read("parallel_lines"), morph = factor(morph))),
  tests("empty_cell", response ~ category * orientation + (1 | participant) + (1 | participant:category) +
    (1 | participant:orientation) + (1 | stimulus),
    droplevels(subset(read("empty_cell"), category != "object")), c("orientation", "category:orientation")),
  tests("groups_ignored", response ~ group * cue + (1 | participant) + (1 | participant:cue) + (1 | stimulus) +
    (1 | stimulus:cue) + (1 | stimulus:group)),
  tests("one_image_a_cell", response ~ category + (1 | participant) + (1 | stimulus))
), "lmertest_designs.csv", row.names = FALSE, quote = FALSE)
