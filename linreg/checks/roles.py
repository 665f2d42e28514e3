"""What a name means: the role of a parameter, and the kind of a definition."""

import re
from collections.abc import Iterable
from functools import lru_cache

# The first pattern that matches the whole normalized name gives its role.
ROLES = {
    "y_pred": r"ys?(pred\w*|hat|line|fit\w*|est\w*|model|p)|pred(s|ict\w*|y)?|h|hx|hyp\w*|fitted",
    "X_test": r"(x|features)(test|te|new)|test(x|set|features)?",
    "X": r"xs?(tr|t|b|i|1|bias|norm\w*|scaled|std|aug\w*|design|points)?|features?|inputs?|tx|row",
    "y": r"ys?(tr|t|i|true|act\w*|orig\w*|real|obs\w*|test|points)?|targets?|labels?|outputs?"
    r"|actual[sy]?|truey?|observed|t|response",
    "rows": r"points|data(set|frame|points)?|train(set)?|df|rows|pairs|samples|values|set",
    "intercept": r"b|c|bias|y?intercept|const(ant)?|(theta|beta|[abtw])(0|zero)",
    "slope": r"m|k|a|slope|(theta|beta|[abtw])(1|one)",
    "theta": r"thetas?|params?|parameters?|coef\w*|betas?|weights?|ws?",
    "rate": r"(learn|learning|l)?rate|lr|l|alpha|alfa|eta0?|step(size)?|gamma|learningstep",
    "count": r"(n|num|no|number|nb|max|total)?(iters?|it[ea]rations?|itrs?|epoche?s?|steps|loops)"
    r"(num|count)?|count|maxit|range\d+",
    "batch_size": r"(mini)?batch(size)?|bs",
    "penalty": r"(reg|l[12])?(lambda|lamb?da?|lmbda?|lam|penalty)(reg|param)?|reg(ulari[sz]ation)?"
    r"(param|strength|term)?|l[12](reg)?",
    "tolerance": r"tol(erance)?|(stopping|convergence)?threshold|precision|eps(ilon)?",
    "seed": r"(random)?seed|randomstate",
    "row_count": r"n|(n|num)(samples|examples|rows|points|obs)|size|length",
    "feature_count": r"(n|num|in)(features|cols|inputs)|(input|n)?dims?|inputsize",
    "cost_function": r"(cost|loss)(function|func|fn)|computecost",
    "gradient_function": r"grad(ient)?(function|func|fn)|computegradient",
    "x_mean": r"meanx?|x(mean|bar)|mu",
    "y_mean": r"meany|y(mean|bar)",
    "x_std": r"std|sigma",
    "flag": r"verbose|debug|(print|plot|show)\w+|plot",
}
# Source text that adds a column of ones to X.
_ONES_PATTERN = (
    r"(?i)ones|insert\(|add_constant|PolynomialFeatures|\[1(\.0?)?\] ?[+*]|\[\[?1(\.0?)?, ?[a-z*]"
    r"|\[\[1(\.0?)?,|\] ?= ?1(\.0?)?\s|(bias|intercept) (term|column)|design matrix"
)
COEFFICIENT_ROLES = {"theta", "slope", "intercept"}
SETTING_ROLES = {"rate", "count", "batch_size", "penalty", "tolerance"}
_FILLER_WORDS = re.compile(
    r"init(ial)?|start(ing)?|cur(r|rent)?|now|in|old|new|guess|te?mp|train(ing)?|val(ue)?s?|data"
    r"|list|arr(ay)?|vec(tor)?|mat(rix)?|batch|of|final|best|opt(imal)?|updated|self"
)

# The first pattern that is found in a definition's name gives its kind.
KINDS = {
    "other": r"plot|draw|visuali|show|print|display|report|load|read|save|split|shuffle|generate"
    r"|animat|^test|^main$|^run$|logistic|sigmoid|poly|cross_?val|k_?fold|numeric|check|batches"
    r"|adj(ust|_)|percent|(create|make|get)_(\w+_)?data|^init|total_sum",
    "r2": r"r_?2|r_?sq|determination",
    "rmse": r"rms|root_mean",
    "mae": r"mae|mean_abs",
    "mse": r"mse|mean_?sq",
    "sse": r"sse|rss|ssr|sum_(of_)?sq|^squared_error|total_(loss|error)",
    "fit": r"desc|decent|step|update|descend|(^|_)(s?gd|bgd|fit|train|ols|lms)|normal_?eq"
    r"|least_?sq|optimi|closed",
    "intercept gradient": r"(grad|deriv|partial).*_(b|c|bias|intercept|\w*0)$"
    r"|^(b|bias|intercept)_(grad|deriv)|^(d\w?_)?d_?b$",
    "slope gradient": r"(grad|deriv|partial).*_(m|w|weights?|slope|\w*1)$"
    r"|^([mw]|slope)_(grad|deriv)|^(d\w?_)?d_?[mw]$",
    "gradient": r"grad|deriv",
    "cost": r"cost|loss|(compute|calc\w*|get)_error|^j$|objective",
    "predict": r"predict|hypoth|forward|^h$",
    "standardize": r"standardi[sz]|z_?score|normali[sz]|scal(e|ing)|^transform$",
    "correlation": r"corr|pearson",
    "covariance": r"(^|_)cov",
    "variance": r"(^|_)var(iance)?$",
    "mean": r"(^|_)(mean|average)$",
}
# A name that suggests a fit, where the parameters allow one.
FIT_PATTERN = r"regress|coef|slope|intercept|estimat|lin_?reg|solve|theta|weights|learn"


def to_snake_case(name: str) -> str:
    """Convert `computeCost` to `compute_cost`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().strip("_")


@lru_cache(maxsize=4096)
def get_role(name: str) -> str | None:
    """Return the role of `name` by itself: `initial_theta` is "theta"."""
    words = re.findall(
        r"[a-z0-9]+", to_snake_case(name.replace("θ", "theta").replace("α", "alpha"))
    )
    essential_words = [word for word in words if not _FILLER_WORDS.fullmatch(word)]
    for key in ("".join(words), "".join(essential_words)):
        for role, pattern in ROLES.items():
            if re.fullmatch(pattern, key):
                return role
    return None


def assign_roles(names: Iterable[str], is_penalized: bool = False) -> dict[str, str]:
    """Return the role of each of `names` that has one, using the others as context."""
    roles = {name: role for name in names if (role := get_role(name))}

    def replace_role(old_role: str, new_role: str) -> None:
        roles.update({name: new_role for name, role in roles.items() if role == old_role})

    coefficient_names = [name for name, role in roles.items() if role in ("rate", "count", "theta")]
    if coefficient_names == ["alpha", "beta"]:  # y = α + βx.
        roles["alpha"] = "intercept"
    has_other_rate = any(roles[name] == "rate" for name in roles.keys() - {"alpha", "gamma"})
    if roles.get("alpha") == "rate" and (is_penalized or has_other_rate):
        roles["alpha"] = "penalty"
    if has_other_rate or "alpha" in roles:
        roles.pop("gamma", None)  # Momentum.
    if "a" in roles and any(roles[name] in ("slope", "theta") for name in roles.keys() - {"a"}):
        roles["a"] = "rate"
    has_other_slope = any(roles[name] in ("slope", "theta") for name in roles.keys() - {"m"})
    if "m" in roles and (has_other_slope or "intercept" not in roles.values()):
        roles["m"] = "row_count"
        if "n" in roles:
            roles["n"] = "feature_count"
    if "intercept" in roles.values():
        has_slope = {"slope", "theta"} & set(roles.values())
        replace_role(*(("theta", "slope") if has_slope else ("intercept", "theta")))
    if {"X", "X_test"} <= {*roles.values()}:
        roles |= {name: "y_test" for name in roles if roles[name] == "y" and "test" in name.lower()}
    if "y" in roles.values() and "X" not in roles.values():
        replace_role("rows", "X")
    return roles


def has_ones_column(source: str) -> bool:
    """Return whether `source` adds a column of ones. A θ initialized to ones is not one."""
    initial_theta = r"(?i)\b(w|weights?|theta|beta|coef)_? *= *\w+\.ones"
    return bool(re.search(_ONES_PATTERN, re.sub(initial_theta, "", source)))


def get_named_kind(name: str) -> str | None:
    """Return the kind that the name of a definition states, if any."""
    name = to_snake_case(name.rpartition(".")[2])
    return next((kind for kind, pattern in KINDS.items() if re.search(pattern, name)), None)
