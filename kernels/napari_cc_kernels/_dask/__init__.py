"""The Dask back end: graphs with a task for each chunk. It is imported when a lazy array comes."""
