site_name: linreg
site_description: A course in linear regression that runs in the page, and the library that it teaches.

extra:
  # Makes docs/tooling importable. Zensical ignores hooks, so a hook cannot do it.
  import_path: !!python/object/apply:site.addsitedir [docs]

hooks: [docs/tooling/hook.py]
watch: [linreg, solvers]

exclude_docs: |
  /tooling/
  /momentum-plugin/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  variant: classic
  custom_dir: docs/tooling/theme
  font: false
  logo: assets/logo.svg
  favicon: assets/logo.svg
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: {icon: material/weather-night, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: {icon: material/weather-sunny, name: Switch to light mode}

extra_css:
  - assets/vendor/katex/katex.min.css
  - assets/site.css
  - assets/blocks.css
  - assets/figures.css
  - assets/playground.css

extra_javascript:
  - {path: assets/vendor/katex/katex.min.js, defer: true}
  - {path: assets/site.js, type: module}

markdown_extensions:
  - admonition
  - attr_list
  - def_list
  - footnotes
  - md_in_html
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.snippets: {check_paths: true, dedent_subsections: true}
  - pymdownx.superfences
  - tooling.blocks
  - tooling.maths

plugins:
  - search:
      separator: '[\s\-,:;!?=\[\]()"/]+|\.(?!\d)|&[a-z]+;'
  - mkdocstrings:
      handlers:
        python:
          paths: [., solvers]
          options:
            extensions: [tooling.reference]
            merge_init_into_class: true
            heading_level: 3
            line_length: 76
            docstring_section_style: list
            show_labels: false
            show_root_toc_entry: false
            filters: ["!^_"]
            members_order: source
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true

nav:
  - Home: index.md
  - Check my code: check.md
  - Playground: playground.md
  - "Part 1: Least squares":
      - 1. A line through five points: course/01-a-line.md
      - 2. Many features: course/02-many-features.md
  - "Part 2: Descent":
      - 3. Gradient descent: course/03-gradient-descent.md
      - 4. Learning rate and scaling: course/04-learning-rate.md
      - 5. Mini-batch descent: course/05-mini-batch.md
      - 6. The housing study: course/06-housing-study.md
  - "Part 3: Accuracy and speed":
      - 7. When floating point bites: course/07-floating-point.md
      - 8. Judging a fit: course/08-judging-a-fit.md
      - 9. Which solver when: course/09-which-solver.md
      - 10. Sufficient statistics: course/10-summaries.md
      - 11. Write your own solver: course/11-your-own-solver.md
  - "Part 4: Better models":
      - 12. Curves and categories: course/12-curves-and-categories.md
      - 13. Checking a fit: course/13-checking-a-fit.md
      - 14. Overfitting: course/14-overfitting.md
      - 15. Ridge and lasso: course/15-ridge-and-lasso.md
  - "Part 5: Further methods":
      - 16. Splines and step functions: course/16-splines.md
      - 17. Choosing features: course/17-feature-selection.md
      - 18. Robust errors and tests: course/18-robust-inference.md
  - How to:
      - Install: how-to/install.md
      - Check your code: how-to/check-your-code.md
      - Swap solvers: how-to/swap-solvers.md
      - "Coming from scikit-learn, statsmodels, R or Ng's course": how-to/coming-from.md
      - Use with scikit-learn: how-to/scikit-learn.md
      - Fit with a formula: how-to/formulas.md
      - Cross-validate and choose a penalty: how-to/cross-validate.md
      - Select features and resample: how-to/select-and-resample.md
      - Check a fit: how-to/diagnostics.md
      - Robust errors and tests: how-to/robust-errors.md
      - Fit your own file: how-to/your-own-file.md
      - Fit large data: how-to/large-data.md
      - Save a model and infer: how-to/save-and-infer.md
      - Teach with it: how-to/teach.md
  - Reference:
      - Glossary: glossary.md
      - Models and solvers: reference/models.md
      - Data and tools: reference/tools.md
      - Errors and warnings: reference/errors.md
      - Commands: reference/commands.md
      - Benchmarks: benchmarks.md
      - Accuracy: accuracy.md
  - Project:
      - Architecture: architecture.md
      - Writing lessons: writing-lessons.md
      - Changelog: changelog.md
