"""Tables, figures and self-contained HTML pages, made from plain records."""
