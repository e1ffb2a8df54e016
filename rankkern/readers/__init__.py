"""From files to `Rankings`. Knows no kernel."""

LAYOUTS = ("text", "order", "ranks", "scores", "preflib")
