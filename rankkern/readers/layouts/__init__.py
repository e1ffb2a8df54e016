"""From the columns of a table to rows of rankings, with a module for each kind of layout."""
