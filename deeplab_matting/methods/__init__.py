"""Ways to estimate the unknown pixels. `table` lists them."""
