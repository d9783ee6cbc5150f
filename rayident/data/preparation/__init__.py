"""From a table to a dataset: the candidates, the rows that count, and the splits."""
