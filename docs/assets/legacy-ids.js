// By page, the id of each block that release 0.2.0 identified by a digest: the CRC-32 of its code,
// then its occurrence number among the page's blocks with that code. work.js migrates these keys.
// The entries are in that release's page order, by which its work files numbered the blocks.

export const BLOCK_IDS_BY_DIGEST = {
  "course/01-a-line/": {
    "b3191944-1": "data",
    "25a0a5dc-1": "first-fit",
    "87344a01-1": "cost",
    "d72b6434-1": "slope-by-hand",
    "af2ce146-1": "metrics",
    "2a0861c3-1": "fit-line",
    "0e2570ba-1": "all-solvers",
    "9a0bbb86-1": "score-predictions",
    "7b6ddff3-1": "through-origin"
  },
  "course/02-many-features/": {
    "cf539926-1": "arrays",
    "f599e407-1": "data",
    "e77664bf-1": "dot-product",
    "4234abf9-1": "design-matrix",
    "0094daf1-1": "cost",
    "38b7c7a9-1": "transpose",
    "bd9c556d-1": "finite-difference",
    "276ac716-1": "gradient",
    "79d35e3b-1": "normal-equation",
    "9fcc0e85-1": "orthogonal-residual",
    "2b23c003-1": "solvers",
    "db62a2a2-1": "fit-curve",
    "b18e9e5b-1": "age-effect",
    "9a1fe3b7-1": "duplicate-column"
  },
  "course/03-gradient-descent/": {
    "0a1b5f82-1": "data",
    "1c28c8bd-1": "update-rule",
    "dc2109cd-1": "solver",
    "48b8a591-1": "tolerance",
    "9cd5e0c8-1": "find-bugs",
    "14f6a1cc-1": "stopping-rule"
  },
  "course/04-learning-rate/": {
    "0a9e7d4e-1": "learning-rates",
    "57fcbf13-1": "eigenvalues",
    "d579c0ca-1": "closed-form-descent",
    "19cc0805-1": "divergence",
    "f2c30e09-1": "curvature",
    "f61336e7-1": "standardizer",
    "9728afea-1": "scaling-comparison",
    "a064ffe4-1": "steps-by-condition",
    "9f12a99c-1": "compute-rates",
    "3c6a51f7-1": "fix-leakage"
  },
  "course/05-mini-batch/": {
    "ada4c1a6-1": "row-gradients",
    "965a9535-1": "gradient-variance",
    "c56ac533-1": "stopping-accuracy",
    "fed6a89d-1": "schedules",
    "276a9dde-1": "batch-sizes",
    "5395c60e-1": "one-epoch",
    "80615eec-1": "optimal-schedule"
  },
  "course/06-housing-study/": {
    "833693b8-1": "summaries",
    "ce878c30-1": "bins",
    "3eb20038-1": "split",
    "06405536-1": "standardize",
    "993e72d7-1": "single-features",
    "8e4acc02-1": "simple-regression",
    "b8d5c1aa-1": "multiple-regression",
    "074291bb-1": "curvature",
    "839a4747-1": "test-scores",
    "78adbc31-1": "faster-descent",
    "b6dbd1f3-1": "three-features"
  },
  "course/07-floating-point/": {
    "e344be68-1": "test-problem",
    "1468fd2c-1": "rounding",
    "09d86dd0-1": "singular-gram",
    "15ece530-1": "exact-solution",
    "964c9163-1": "digits-table",
    "6a00a7c8-1": "refinement",
    "335aa358-1": "unchecked-qr",
    "cf055dc3-1": "ill-conditioned",
    "9b179ff5-1": "multicollinearity",
    "f01224b3-1": "dependent-columns",
    "20a4248b-1": "stable-variance",
    "25c0c4af-1": "write-qr",
    "ec652715-1": "dependent-groups"
  },
  "course/08-judging-a-fit/": {
    "80af17ac-1": "polynomial-fits",
    "01090521-1": "held-out-error",
    "d4ff8886-1": "training-bias",
    "8b6e038d-1": "standard-errors",
    "358ccc3c-1": "inference",
    "37847d80-1": "intervals",
    "5f09220a-1": "robust-errors",
    "b640ad4c-1": "choose-degree",
    "a4b5101a-1": "slope-standard-error"
  },
  "course/09-which-solver/": {
    "d8fe0775-1": "compare-solvers",
    "527c661e-1": "many-rows",
    "79406a69-1": "many-columns",
    "9fdc4dc1-1": "steps-by-condition",
    "06971b69-1": "ill-conditioned",
    "23db01c2-1": "predict-steps",
    "9c4fc20c-1": "transform-columns"
  },
  "course/10-summaries/": {
    "9259d6dd-1": "data",
    "9aa32566-1": "cost-from-summary",
    "784ed88e-1": "rows-from-summary",
    "a3c0203a-1": "add-summaries",
    "8a70d25a-1": "partial-fit",
    "d0df41e6-1": "batches",
    "d755d6f4-1": "rows-required",
    "62f021a5-1": "write-addition",
    "67107ce4-1": "cross-validate-summaries"
  },
  "course/11-your-own-solver/": {
    "2d272154-1": "pseudoinverse",
    "86720e29-1": "check-descent",
    "87744dc0-1": "compare-descent",
    "8069f48c-1": "momentum",
    "848f189f-1": "check-momentum",
    "43e2288e-1": "register",
    "7775475a-1": "ridge",
    "f1d2ae6a-1": "lasso",
    "04bf6c2c-1": "two-bugs",
    "1f39df8f-1": "coordinate-descent",
    "1543ee34-1": "compare-coordinate",
    "a0a4a86b-1": "momentum-overshoot"
  },
  "course/12-curves-and-categories/": {
    "22a082a9-1": "data",
    "6cb9faae-1": "polynomial",
    "f0b46357-1": "centring",
    "e2a63c13-1": "centring-condition",
    "bd2bd980-1": "log-transform",
    "bf8f65b4-1": "dummy-variables",
    "67ecb05f-1": "one-hot",
    "20d395a1-1": "parallel-lines",
    "d5873f96-1": "interaction",
    "c33c1e2a-1": "separate-fits",
    "84ed9b53-1": "anova",
    "339d425e-1": "compare-formulas",
    "c52a46fa-1": "make-dummies",
    "51220e55-1": "two-slopes",
    "cd1caf9b-1": "group-mean",
    "94043e71-1": "piecewise-line"
  },
  "course/13-checking-a-fit/": {
    "c169e5ed-1": "anscombe",
    "0cce3299-1": "diabetes-fit",
    "c5ed31b6-1": "leverage",
    "eaa1a77d-1": "influence",
    "e6b6ebf9-1": "diagnostics",
    "0662ab93-1": "variance-inflation",
    "0cdd9447-1": "drop-collinear",
    "a228d466-1": "likelihood",
    "c67a7003-1": "bootstrap",
    "232b62db-1": "confounding",
    "48a1305f-1": "omitted-variable",
    "a3a29a96-1": "cooks-distance",
    "4a9ad537-1": "bootstrap-slope"
  },
  "course/14-overfitting/": {
    "11556efb-1": "data",
    "7d0f72d0-1": "bias-variance",
    "c8ff1c57-1": "random-splits",
    "fa3d957f-1": "k-fold",
    "2450f564-1": "compare-formulas",
    "12798eaf-1": "leave-one-out",
    "d51889cc-1": "leakage",
    "42b1e231-1": "write-k-fold",
    "7b41fa4c-1": "leave-one-out-formula",
    "e4c9a433-1": "duplicate-rows"
  },
  "course/15-ridge-and-lasso/": {
    "0bd073aa-1": "data",
    "1970c21f-1": "ridge-by-hand",
    "cd9c21ea-1": "augmented-rows",
    "963bc9c2-1": "ridge-solvers",
    "0a083d35-1": "ridge-condition",
    "4031fbec-1": "lasso-fits",
    "43d70144-1": "lasso-optimality",
    "57d5f4d2-1": "choose-penalty",
    "06ebb8b1-1": "compare-penalties",
    "d6420302-1": "cubic-terms",
    "73e2983f-1": "write-ridge",
    "6c7a6475-1": "maximum-lasso",
    "8462aa6e-1": "elastic-net"
  },
  "how-to/cross-validate/": {
    "68a5661b-1": "cross-validate",
    "81c44eda-1": "folds",
    "a6cb4774-1": "choose-penalty",
    "27ac317b-1": "refit"
  },
  "how-to/diagnostics/": {
    "4ec5567d-1": "diagnostics",
    "21f5c054-1": "outliers",
    "47fbb9f0-1": "anova"
  },
  "how-to/formulas/": {
    "c8d96d77-1": "fit",
    "ff41b022-1": "predict",
    "9f4d73c3-1": "invalid-formula",
    "3c0671da-1": "categories",
    "f0dc0ce8-1": "log-target",
    "46f3a10d-1": "missing-values"
  },
  "how-to/large-data/": {
    "8ea61e02-1": "batches",
    "399d8412-1": "partial-fit",
    "7c44581a-1": "add-summaries"
  },
  "how-to/swap-solvers/": {
    "0595c4e1-1": "all-solvers",
    "72e1e59e-1": "parameters",
    "d3a40645-1": "compare"
  },
  "": {
    "328cfb8f-1": "all-solvers"
  }
};
