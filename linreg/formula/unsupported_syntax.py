"""The functions and operators of R and patsy that formulas lack, each with what to write."""

_ADVICE_BY_GROUP = {
    "as.factor ordered as.character": "Write C(x).",
    "relevel Treatment": 'Write C(x, baseline="coast").',
    "as.numeric as.integer": "Convert the column in the data. A Boolean is 0 or 1 inside I().",
    "as.Date": 'Put the date in quotes: I(day - "2020-01-31").',
    "offset": "Subtract it from the target: I(y - z) ~ x.",
    "cbind": "Fit one model for each target.",
    "interaction": "Write a:b.",
    "polym": "Write poly(a, 2) * poly(b, 2).",
    "s lo te cr rcs smooth.spline": "For a regression spline, write ns(x, df=4).",
    "ifelse pmax pmin": "Multiply by a comparison: I((x > 2) * (x - 2)).",
    "center standardize mean sd": "Write scale(x), or scale(x, scale=FALSE) to centre only.",
    "seq quantile": "List the numbers, as in c(25, 40, 60). df= puts knots at quantiles.",
    "Q": "Quote the name in `backticks`.",
    "Error |": "For a group effect, write C(group). For 'or', write I((a > 0) + (b > 0) > 0).",
    "&": "Multiply the comparisons: I((x > 1) * (x < 3)).",
    "!": "Reverse the comparison, or write I(1 - flag).",
    "%in%": "Write a/b for b nested in a, or add comparisons: I((x == 1) + (x == 2)).",
    "%% %/% %*%": "Compute it as a column of the data.",
    "$ [ ::": "Write the name of the column or function alone.",
    "< <= > >= == != =": "Put one comparison inside I(), as in I(x > 2) or I(x == 2).",
}
ADVICE = {token: advice for group, advice in _ADVICE_BY_GROUP.items() for token in group.split()}
