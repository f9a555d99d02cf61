"""Tables of rows in files: CSV, TSV and Parquet."""
