// By page, the titles that release 0.2.0 wrote as headings in a downloaded work file.

export const LEGACY_LESSONS = {
  "course/01-a-line/": {
    title: "1. A line through five points",
    exercises: {
      "score-predictions": "Exercise 2: score any predictions",
      "through-origin": "Exercise 4: through the origin",
    },
  },
  "course/02-many-features/": {
    title: "2. Many features",
    exercises: {
      "fit-curve": "Exercise 2: fit a curve",
      "age-effect": "Exercise 3: are older homes dearer?",
    },
  },
  "course/03-gradient-descent/": {
    title: "3. Gradient descent",
    exercises: {
      "find-bugs": "Exercise 2: find the bugs",
      "stopping-rule": "Exercise 3: fool the tempting rule",
    },
  },
  "course/04-learning-rate/": {
    title: "4. Learning rate and scaling",
    exercises: {
      "compute-rates": "Exercise 2: compute the rates",
      "fix-leakage": "Exercise 3: stop the leak",
    },
  },
  "course/05-mini-batch/": {
    title: "5. Mini-batch descent",
    exercises: {
      "one-epoch": "Exercise 2: one epoch",
      "optimal-schedule": "Exercise 3: a perfect schedule",
    },
  },
  "course/06-housing-study/": {
    title: "6. The California Housing study",
    exercises: {
      "faster-descent": "Exercise 1: hurry up",
      "three-features": "Exercise 2: three features",
    },
  },
  "course/07-floating-point/": {
    title: "7. When floating point bites",
    exercises: {
      "stable-variance": "Exercise 2: mend a variance",
      "write-qr": "Exercise 3: your own QR",
    },
  },
  "course/08-judging-a-fit/": {
    title: "8. Judging a fit",
    exercises: {
      "choose-degree": "Exercise 2: choose the degree",
      "slope-standard-error": "Exercise 3: the standard error of a slope",
    },
  },
  "course/09-which-solver/": {
    title: "9. Which solver when",
    exercises: {
      "predict-steps": "Exercise 2: predict the steps",
      "transform-columns": "Exercise 3: change the columns, not the solver",
    },
  },
  "course/10-summaries/": {
    title: "10. A summary that adds",
    exercises: {
      "write-addition": "Exercise 2: add in code",
      "cross-validate-summaries": "Exercise 3: cross-validate without rows",
    },
  },
  "course/11-your-own-solver/": {
    title: "11. Write your own solver",
    exercises: {
      "two-bugs": "Exercise 2: two bugs",
      "coordinate-descent": "Exercise 3: one coefficient at a time",
    },
  },
  "course/12-curves-and-categories/": {
    title: "12. Curves, categories and interactions",
    exercises: {
      "make-dummies": "Exercise 2: make the dummies",
      "two-slopes": "Exercise 3: two slopes from one fit",
      "piecewise-line": "Exercise 5: a line with a bend",
    },
  },
  "course/13-checking-a-fit/": {
    title: "13. Checking a fit",
    exercises: {
      "cooks-distance": "Exercise 2: Cook's distance",
      "bootstrap-slope": "Exercise 3: bootstrap a slope",
    },
  },
  "course/14-overfitting/": {
    title: "14. Overfitting and cross-validation",
    exercises: {
      "write-k-fold": "Exercise 2: write k-fold",
      "leave-one-out-formula": "Exercise 3: leave one out, with no loop",
    },
  },
  "course/15-ridge-and-lasso/": {
    title: "15. Ridge and lasso",
    exercises: {
      "write-ridge": "Exercise 2: ridge from a plain solver",
      "maximum-lasso": "Exercise 3: the lasso that leaves nothing",
      "elastic-net": "Exercise 5: the elastic net",
    },
  },
};
