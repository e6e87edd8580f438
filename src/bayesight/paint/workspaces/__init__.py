"""One folder for each thing that the page can do."""
