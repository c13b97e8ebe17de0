"""One bound on measurements that are given without a study file: a table, arrays, or a function of the size."""
