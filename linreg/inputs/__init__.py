"""Input adapters: arrays, frames, batches and Dask data as validated row blocks or columns."""
