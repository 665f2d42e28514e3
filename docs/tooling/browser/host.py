"""The functions through which Python calls the web worker. worker.js replaces each of them."""


def report_progress(progress: str) -> None:
    """Send the JSON `progress` to the page during a request."""


def report_block_start(index: int) -> None:
    """Tell the page that the block at `index` of the current request is about to run."""


def report_state(state: str) -> None:
    """Set `python.state` in the page."""


def download_file(name: str, path: str) -> None:
    """Copy the site's assets/vendor/python/`name` to `path`, and block until that is done."""
    raise RuntimeError(f"Cannot download {name}: Python is not running in the site's web worker.")
