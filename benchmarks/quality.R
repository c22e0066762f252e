# Run by quality.py. Fits the rows of rows.csv that have a target, writes values.csv for the rest,
# and prints the number of leaves and the seconds taken.
arguments <- commandArgs(trailingOnly = TRUE)
most <- as.integer(arguments[2])
rows <- read.csv("rows.csv", stringsAsFactors = TRUE, na.strings = "")
training <- rows[!is.na(rows$target), ]
new <- rows[is.na(rows$target), ]
set.seed(0)
library(arguments[1], character.only = TRUE)
start <- Sys.time()
if (arguments[1] == "C50") {
  model <- C5.0(target ~ ., training, na.action = na.pass)
  leaves <- model$size
} else {
  model <- rpart(target ~ ., training, cp = 0, xval = if (most) 0 else 10)
  path <- model$cptable
  step <- if (most) max(which(path[, "nsplit"] < most)) else which.min(path[, "xerror"])
  model <- prune(model, path[step, "CP"])
  leaves <- sum(model$frame$var == "<leaf>")
}
seconds <- as.numeric(Sys.time() - start, units = "secs")
values <- if (is.factor(rows$target)) predict(model, new, type = "prob") else predict(model, new)
write.csv(values, "values.csv", row.names = FALSE)
cat(leaves, seconds)
