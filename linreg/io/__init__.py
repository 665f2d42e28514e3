"""Table files as typed columns. A file passes through these modules in order:

    formats, decoding, delimited, workbook    bytes -> `chunks` of raw rows below a `header`
    cells, column_profile                     first pass: parse cells and infer column types
    row_classifier, aggregate_rows            find the rows that are not data
    column_parsers, chunk_converter           second pass: cells -> typed values, or errors
    file_columns                              both passes, behind the `ColumnSource` interface

`writing` outputs CSV. `read_options`, `messages`, `arrow` and `disk_backed_list` are shared.
"""
