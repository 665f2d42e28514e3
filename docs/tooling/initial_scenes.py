"""Print each chart's initial scene as JSON, so that a page can draw it without loading Pyodide."""

import json

from tooling.browser import curves, playground

PLAYGROUND_SETTINGS = {
    "x": [0.3, 0.6, 0.9, 1.2, 1.5, 1.9, 2.2, 2.5, 2.8, 3.1, 3.4, 3.7],
    "y": [3.1, 2.3, 3.9, 3.2, 4.6, 3.7, 5.2, 4.3, 5.9, 4.9, 6.4, 5.7],
    "width": 4,
    "solvers": ["batch_gd"],
    "batch": 3,
    "decay": False,
    "standardize": False,
    "steps": 200,
    "controls": ["rate", "batch", "decay", "standardize"],
}
LESSON_SETTINGS = PLAYGROUND_SETTINGS | {
    "x": [1, 2, 3, 4, 5],
    "y": [2, 3, 4, 2, 3],
    "width": 6,
    "steps": 500,
    "controls": [],
}
CURVE_SETTINGS = {"sample": 9, "kind": "ridge", "penalty": 0}

INITIAL_SETTINGS = {
    "converge": (playground, PLAYGROUND_SETTINGS | {"rate": 0.08}),
    "crawl": (playground, PLAYGROUND_SETTINGS | {"rate": 0.003}),
    "zigzag": (playground, PLAYGROUND_SETTINGS | {"rate": 0.15}),
    "explode": (playground, PLAYGROUND_SETTINGS | {"rate": 0.174}),
    "race": (
        playground,
        PLAYGROUND_SETTINGS | {"rate": 0.05, "solvers": ["batch_gd", "minibatch_gd"]},
    ),
    "squares": (playground, LESSON_SETTINGS | {"rate": 0.05, "solvers": []}),
    "descent": (playground, LESSON_SETTINGS | {"rate": 0.05}),
    "rate": (playground, LESSON_SETTINGS | {"rate": 0.04, "controls": ["rate"]}),
    "degree": (curves, CURVE_SETTINGS | {"degree": 1, "against": "degree"}),
    "penalty": (curves, CURVE_SETTINGS | {"degree": 12, "against": "penalty"}),
}

if __name__ == "__main__":
    scenes = {}
    for name, (module, settings) in INITIAL_SETTINGS.items():
        response = module.handle_request(json.dumps(settings))
        scenes[name] = {"settings": settings, "scene": json.loads(response)}
    print(json.dumps(scenes))
