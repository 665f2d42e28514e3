"""The style of every figure, in the build, the browser and the notebooks."""

# Okabe and Ito's colour-blind-safe palette, as C0 to C6. site.css has each one's dark variant.
PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777"]
CSS_COLOURS = {colour: f"var(--plot-{index})" for index, colour in enumerate(PALETTE)} | {
    "#555555": "var(--plot-6)",  # linreg.plot's reference lines
    "#000000": "currentColor",
    "#ffffff": "var(--md-default-bg-color)",
}
PLOT_STYLE = {
    "axes.prop_cycle": f"cycler(color={[colour[1:] for colour in PALETTE]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "figure.figsize": "6.4, 3.8",
    "font.size": 11,
    "grid.alpha": 0.15,
    "grid.color": "black",
    "image.cmap": "cividis",
    "legend.edgecolor": "none",
}
