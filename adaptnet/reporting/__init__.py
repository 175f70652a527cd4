"""One HTML page that tells what a run, a prediction or a sweep found."""
